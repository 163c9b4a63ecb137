rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 7000000000
  files:
  - duration:
      nanoseconds: 7000000000
    message_count: 32
    path: bag.db3
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 32
  relative_file_paths:
  - bag.db3
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 8
    topic_metadata:
      name: /odom
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: 
        RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 8
    topic_metadata:
      name: /ground_truth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: 
        RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 8
    topic_metadata:
      name: /wifi/scan/full
      offered_qos_profiles: ''
      serialization_format: cdr
      type: ssp_localization/msg/RangedScan
      type_description_hash: 
        RIHS01_2b153c494e2c572316056a5881983a5772ea7e350d4d8e5dd8914004ab267de1
  - message_count: 8
    topic_metadata:
      name: /wifi/scan
      offered_qos_profiles: ''
      serialization_format: cdr
      type: ssp_localization/msg/RssiScan
      type_description_hash: 
        RIHS01_4a7fe884e73d835d1d323539b702e2646e636f6c0953726d42777952dd8342b6
  version: 8
