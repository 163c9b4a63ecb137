"""Wi-Fi beacons, heard by a radio in monitor mode."""
