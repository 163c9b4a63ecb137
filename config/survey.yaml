# The survey node. Copy this file, change it, and pass it as config:=FILE to survey.launch.py.
# docs/survey.md is the guide, and docs/settings.md lists every parameter.
/**/survey:
  ros__parameters:
    file: site.survey          # resumed if it exists, never overwritten
    mode: motion               # every scan; or stops, or service (on a call of ~/capture)
    scans_per_point: 10        # for each stop or call; the paper takes 100
    settle_time: 1.0           # s of stillness before a stop's first sweep
    device: ""                 # which receiver or carrier; empty takes the first one heard
    room: ""                   # stored with each scan; change it as the survey goes on
    # floor: 0                 # set it from the first scan on if the site has several

    # Poses
    pose_topic: ""             # empty: TF. Or Odometry, PoseStamped, PoseWithCovarianceStamped
    map_frame: map             # for TF
    base_frame: base_link      # for TF
    antenna_x: 0.0             # m ahead of the base
    antenna_y: 0.0             # m left of the base
    max_deviation: 1.2         # m; scans at a less certain pose are kept out
    max_wait: 3.0              # s that a scan waits for the pose at its stamp

    # A plan from `ssp plan`
    plan: ""                   # the waypoints file
    drive: false               # true: send the robot there through Nav2's waypoint follower

    # Watching
    review_period: 10.0        # s between estimates of the survey's quality; 0 for none
    access_point: ""           # whose heat map; empty takes the one heard at the most points
