# The CSI of every transmitter heard over one span of time, on wifi/csi/full.
# A single transmitter without a name goes on wifi/csi instead, as a CsiFrame.

std_msgs/Header header  # the stamp is the time of measurement
string device           # the receiver, so that several stay apart
CsiLink[] links
