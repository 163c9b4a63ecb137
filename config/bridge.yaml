# The bridge node. docs/hardware.md has the steps for each device.
# Launch arguments such as source:=iw override this file.
/**/bridge:
  ros__parameters:
    source: adb             # monitor, ble, iw, wpa, nmcli, esp32, adb, http, nexmon, csitool or
                            # atheros; or several, as in "monitor,ble" or "iw:wlan1,ble:hci0"
    frame_id: base_link
    device: ""              # the receiver's name in scans, or the carrier's with several sources

    # Which readings go out
    max_age: 5.0            # s; a slower sweep keeps its own readings
    channels: ""            # for example "1,6,11"; radios then tune to no others
    # allow: ["00:00:5e:*"]
    # deny: ["00:00:5e:00:53:01"]   # hotspots and other things that move

    # adb, ble, esp32, iw, monitor, nmcli, wpa
    serial: ""              # adb: which phone; esp32, ble: a port, best in /dev/serial/by-id
    baud: 0                 # esp32: 0 tries 115200 and 921600
    bluetooth: false        # esp32: also scan for Bluetooth beacons
    interface: ""           # which radio; empty takes the first
    ranges: false           # iw: also measure Wi-Fi RTT ranges
    sweep: false            # wpa: start sweeps too, which may stall the link
    interval: 1.0           # s between two sweeps, at least; monitor and ble average over it
    timeout: 20.0           # s until a call that hangs is ended

    # http, nexmon, and csitool over TCP
    address: 127.0.0.1      # any other needs a token (http) or peers (csitool, nexmon)
    port: 0                 # 0 takes 8005 for http, 8090 for csitool and 5500 for nexmon
    token_file: ""          # holds the token; empty takes it from $SSP_TOKEN
    # peers: ["192.168.1.20"]

    # CSI
    packets: 10             # a scan ends when one transmitter has sent so many
    transport: tcp          # csitool: or netlink, with the card in this computer
    netlink_group: 26

    # A file in place of the device
    file: ""
    follow: false           # the file is a CSI log that is still being written
    speed: 1.0              # multiple of real time; 0 is as fast as possible
