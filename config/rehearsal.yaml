# Three Crazyflies with Multi-rangers, to rehearse the cflib backend with no hardware:
#   oeclbf peer rehearsal     and, beside it,     oeclbf fly rehearsal --backend cflib
name: rehearsal
duration: 60
bounds: {min: [-2.5, -2.5, 0], max: [2.5, 2.5, 2]}
vehicle: {max_speed: 0.7, max_accel: 2.5}
lidar: {model: multiranger, noise: 0.01}
comms: {range: 10, delay: 0.04, loss: 0.05}
obstacles:
  - {circle: [0, 0.1], radius: 0.25}
  - polygon: [[-0.3, 1.3], [0.3, 1.3], [0.3, 1.7], [-0.3, 1.7]]
  - {circle: [0.2, -1.4], radius: 0.2}
drones:
  - {name: cf1, start: [-1.7, 1.3, 0], goal: [1.7, 1.3, 0.8], uri: "udp://127.0.0.1:19850"}
  - {name: cf2, start: [1.7, 0.0, 0], goal: [-1.7, 0.0, 0.8], uri: "udp://127.0.0.1:19851"}
  - {name: cf3, start: [-1.7, -1.3, 0], goal: [1.7, -1.3, 0.8], uri: "udp://127.0.0.1:19852"}
