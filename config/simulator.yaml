# The simulator node. docs/settings.md lists every parameter.
/**/simulator:
  ros__parameters:
    file: ""                   # a scan table or survey to replay; empty simulates the building
    protocol: robot            # or paper, csi
    drive: run                 # or survey; or cmd_vel, for a robot that obeys that topic
    occupancy_map: ""          # any map_server YAML, or "0=ground.yaml,1=first.yaml" with `floor`
    route: ""                  # waypoints to drive; empty covers the whole floor
    pose: ""                   # with cmd_vel: "X Y YAW"
    seed: 0
    rate: 1.0                  # multiple of real time; 0 is as fast as the other nodes answer
    broadcast_tf: false        # the truth as map -> base_link
    laser: false               # the laser scan and odom -> base_link, for Nav2
