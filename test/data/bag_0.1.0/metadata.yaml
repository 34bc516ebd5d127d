rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    attention_sha256: 5a2817e5b4d1e0534fae98bc77ba305175141f99e80d27026ac5e06c3f61e47f
    daqp: 0.12.1
    numba: 0.68.1
    numpy: 2.4.6
    oeclbf_ros: 0.1.0
    onnxruntime: 1.32.0
    scenario: '{"vehicle":{"model":"crazyflie","radius":0.1,"max_speed":1.0,"max_accel":3.0,"dt":0.02,"controller":"mellinger"},"lidar":{"model":"lidar","beams":36,"range":4.0,"rate":10.0,"noise":0.01,"mount":[0.0,0.0,0.0,0.0,0.0,0.0]},"comms":{"range":10.0,"delay":0.0,"loss":0.0},"bounds":{"min":[-3.0,-3.0,0.0],"max":[3.0,3.0,2.0]},"goal_tolerance":0.15,"method":"oeclbf","version":1,"name":"pair","seed":0,"duration":60.0,"obstacles":[{"circle":[0.0,0.7],"radius":0.3}],"drones":[{"name":"cf1","start":[-0.7,0.0,0.4],"goal":[0.7,0.0,0.4]},{"name":"cf2","start":[0.7,0.0,0.4],"goal":[-0.7,0.0,0.4]}]}

      '
  duration:
    nanoseconds: 9469870962
  files:
  - duration:
      nanoseconds: 9469870962
    message_count: 2829
    path: bag_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1799061784277551637
  message_count: 2829
  relative_file_paths:
  - bag_0.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 1799061784277551637
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 383
    topic_metadata:
      name: /sim/clock
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: rosgraph_msgs/msg/Clock
      type_description_hash: RIHS01_692f7a66e93a3c83e71765d033b60349ba68023a8c689a79e48078bcb5c58564
  - message_count: 27
    topic_metadata:
      name: /diagnostics
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticArray
      type_description_hash: RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
  - message_count: 383
    topic_metadata:
      name: /sim/cf1/odom
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 383
    topic_metadata:
      name: /sim/cf2/odom
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 77
    topic_metadata:
      name: /sim/cf1/scan
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: sensor_msgs/msg/LaserScan
      type_description_hash: RIHS01_64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828
  - message_count: 77
    topic_metadata:
      name: /sim/cf2/scan
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: sensor_msgs/msg/LaserScan
      type_description_hash: RIHS01_64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828
  - message_count: 383
    topic_metadata:
      name: /sim/cf1/state
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
      type_description_hash: RIHS01_1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f
  - message_count: 383
    topic_metadata:
      name: /sim/cf2/state
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 2\n"
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
      type_description_hash: RIHS01_1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f
  - message_count: 358
    topic_metadata:
      name: /sim/cf1/setpoint
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: trajectory_msgs/msg/MultiDOFJointTrajectory
      type_description_hash: RIHS01_3a18fd095292a65cfde8833c72985a30af981f3ec44494655c6267262b443a4a
  - message_count: 363
    topic_metadata:
      name: /sim/cf2/setpoint
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: trajectory_msgs/msg/MultiDOFJointTrajectory
      type_description_hash: RIHS01_3a18fd095292a65cfde8833c72985a30af981f3ec44494655c6267262b443a4a
  - message_count: 0
    topic_metadata:
      name: /sim/cf1/goal_pose
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 0
    topic_metadata:
      name: /sim/cf2/goal_pose
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 10\n  durability: 2\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 6
    topic_metadata:
      name: /sim/cf1/phase
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 1\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 6
    topic_metadata:
      name: /sim/cf2/phase
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 0\n    sec: 0\n  depth: 5\n  durability: 1\n  history: 1\n  lifespan:\n
        \   nsec: 0\n    sec: 0\n  liveliness: 1\n  liveliness_lease_duration:\n    nsec:
        0\n    sec: 0\n  reliability: 1\n"
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  version: 8
