# Eight Crazyflies on a circle fly to its opposite side at up to 4 m/s.
name: swap
duration: 20
bounds: {min: [-6, -6, 0], max: [6, 6, 2.5]}
vehicle: {max_speed: 4.0, max_accel: 7.0}
lidar: {beams: 180, range: 8.0, rate: 10, noise: 0.01}
comms: {range: 10.0, delay: 0.03, loss: 0.05}
drones:
  - {name: cf1, start: [3.5, 0, 1], goal: [-3.5, 0, 1]}
  - {name: cf2, start: [2.475, 2.475, 1], goal: [-2.475, -2.475, 1]}
  - {name: cf3, start: [0, 3.5, 1], goal: [0, -3.5, 1]}
  - {name: cf4, start: [-2.475, 2.475, 1], goal: [2.475, -2.475, 1]}
  - {name: cf5, start: [-3.5, 0, 1], goal: [3.5, 0, 1]}
  - {name: cf6, start: [-2.475, -2.475, 1], goal: [2.475, 2.475, 1]}
  - {name: cf7, start: [0, -3.5, 1], goal: [0, 3.5, 1]}
  - {name: cf8, start: [2.475, -2.475, 1], goal: [-2.475, 2.475, 1]}
