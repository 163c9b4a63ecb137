# The localizer node. Copy this file, change it, and pass it as config:=FILE to a launch file or as
# --config FILE to `ssp locate` and `ssp evaluate`. docs/settings.md lists every parameter.
/**/localizer:
  ros__parameters:
    map: ""                    # the radio map that `ssp fit` wrote
    max_speed: 4.0             # m/s; only the paper's tracker needs it set
    window: auto               # or none, circular, gaussian, hann, tukey
    site: ""                   # rooms and named points; empty takes the file beside the map
    device: ""                 # receivers or a carrier; empty follows the first that gives a fix

    # Odometry
    odometry: true             # used whenever it is published
    max_wait: 0.5              # s that a scan waits for the odometry at its stamp
    antenna_x: 0.0             # m ahead of the base, as in the survey
    antenna_y: 0.0             # m left of the base

    # Navigating; see docs/navigation.md
    ready_deviation: 2.0           # m; becoming ready takes half of this
    ready_heading_deviation: 20.0  # degrees; likewise
    ready_drift: 0.4               # m that dead reckoning may add
    ready_scan_age: 15.0           # s
    ready_odometry_age: 0.5        # s
    broadcast_tf: false        # map -> odom while ready; leave it off beside AMCL
    dock: ""                   # "X Y YAW", or a named point, where the robot is switched on
    pose_file: ""              # keeps the pose across restarts; empty: under ~/.ros; or none

    # AMCL; see docs/amcl.md
    auto_seed: false           # true: seed an AMCL that has no pose, as at boot
    seed_max_deviation: 2.0    # m; a wider fix is refused as a seed
    seed_max_age: 10.0         # s
    watchdog_distance: 5.0     # m that count as disagreement
    watchdog_scans: 5          # disagreeing scans that raise the alarm
    watchdog_reseed: false     # true: seed AMCL on an alarm, instead of only reporting it
    # amcl_floor: 0            # on a site with floors, that of AMCL's map
    # floor_maps: ["0=/maps/ground.yaml", "1=/maps/first.yaml"]  # or have the map changed

    # The journal of drives, for `ssp update`
    journal: ""                # its folder; empty keeps none
    journal_size: 200.0        # MB

    # RViz
    path_length: 1000          # poses in wifi/path
    access_point: ""           # whose heat map; empty takes the latest scan's strongest
