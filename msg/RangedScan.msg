# An RssiScan with its ranges, on wifi/scan/full.
# A sweep without ranges goes on wifi/scan instead.

std_msgs/Header header  # the stamp is the time of measurement
string device           # the receiver, so that several stay apart
Reading[] readings
RttRange[] ranges
