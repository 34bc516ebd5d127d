# Four Crazyflies with only the Multi-ranger deck. They turn as they fly, to sweep its four cones.
name: multiranger
duration: 90
bounds: {min: [-3.5, -3.5, 0], max: [3.5, 3.5, 2.5]}
vehicle: {max_speed: 0.7, max_accel: 3.0}
lidar: {model: multiranger, noise: 0.01}
comms: {range: 4.0, delay: 0.03, loss: 0.05}
obstacles:
  - {circle: [0, 0], radius: 0.35}
  - {circle: [-1.3, 1.4], radius: 0.25}
  - {circle: [1.2, -1.5], radius: 0.3}
  - polygon: [[0.9, 1.0], [1.5, 1.1], [1.4, 1.7], [0.8, 1.6]]
  - polygon: [[-1.6, -1.5], [-1.0, -1.7], [-0.8, -1.1], [-1.4, -0.9]]
drones:
  - {name: cf1, start: [-2.7, -1.8, 0], goal: [2.7, 1.4, 1]}
  - {name: cf2, start: [-2.7, 1.8, 0], goal: [2.7, -1.4, 1]}
  - {name: cf3, start: [2.7, 1.8, 0], goal: [-2.7, -1.4, 1]}
  - {name: cf4, start: [2.7, -1.8, 0], goal: [-2.7, 1.4, 1]}
