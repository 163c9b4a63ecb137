# Nav2 for navigate.launch.py: a small round robot with a laser scanner or depth camera on `scan`.
# Put your changes in a file of the same shape, and pass it as nav2_config:=FILE.
# Plugins whose names differ between Humble and Lyrical are left at Nav2's defaults.
/**/lifecycle_manager:
  ros__parameters:
    autostart: true

/**/amcl:
  ros__parameters:
    base_frame_id: base_link
    set_initial_pose: false      # the localizer seeds it
    alpha1: 0.05                 # Nav2's 0.2 spreads the particles by metres along a corridor
    alpha2: 0.05
    alpha3: 0.05
    alpha4: 0.05

/**/bt_navigator:
  ros__parameters:
    default_server_timeout: 500  # ms; a small computer answers late

/**/controller_server:
  ros__parameters:
    controller_frequency: 20.0
    failure_tolerance: 3.0       # s to wait for a new plan when a wall is not where the map has it
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      lookahead_dist: 0.6        # m; a longer one cuts the corners of doors
      rotate_to_heading_angular_vel: 1.0
      transform_tolerance: 0.5

/**/behavior_server:
  ros__parameters:
    transform_tolerance: 0.2

# In odom, so that the robot avoids obstacles whether or not it knows where it is.
/**/local_costmap:
  ros__parameters:
    global_frame: odom
    robot_radius: 0.22
    rolling_window: true
    width: 6
    height: 6
    resolution: 0.05
    update_frequency: 5.0
    publish_frequency: 2.0
    always_send_full_costmap: true  # find_pose chooses its way on it
    initial_transform_timeout: 1.0e+8
    plugins: [obstacle_layer, inflation_layer]
    obstacle_layer:
      plugin: nav2_costmap_2d::ObstacleLayer
      observation_sources: scan
      scan:
        topic: scan
        data_type: LaserScan
        marking: true
        clearing: true
        inf_is_valid: true
        max_obstacle_height: 2.0
        obstacle_max_range: 4.0
        raytrace_max_range: 4.5
        expected_update_rate: 2.0   # s; the controller refuses to drive without the sensor
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 0.8
      cost_scaling_factor: 3.0

/**/global_costmap:
  ros__parameters:
    robot_radius: 0.22
    track_unknown_space: true
    update_frequency: 2.0
    initial_transform_timeout: 1.0e+8  # s; the robot may stand for long before it is ready
    plugins: [static_layer, obstacle_layer, inflation_layer]
    static_layer:
      plugin: nav2_costmap_2d::StaticLayer
    obstacle_layer:
      plugin: nav2_costmap_2d::ObstacleLayer
      observation_sources: scan
      scan:
        topic: scan
        data_type: LaserScan
        marking: true
        clearing: true
        inf_is_valid: true
        max_obstacle_height: 2.0
        obstacle_max_range: 3.5
        raytrace_max_range: 4.0
    inflation_layer:
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 1.5      # m; paths keep to the middle, since the pose may be 0.5 m off
      cost_scaling_factor: 2.0
