# Two rooms swap their drones through a corridor that is one drone wide.
name: corridor
duration: 90
bounds: {min: [-4, -2.5, 0], max: [4, 2.5, 2.5]}
vehicle: {max_speed: 1.0, max_accel: 3.0}
lidar: {beams: 180, range: 4.0, rate: 10, noise: 0.01}
comms: {range: 4.0, delay: 0.03, loss: 0.05}
obstacles:
  - polygon: [[-1, 0.3], [1, 0.3], [1, 2.5], [-1, 2.5]]
  - polygon: [[-1, -0.3], [1, -0.3], [1, -2.5], [-1, -2.5]]
drones:
  - {name: cf1, start: [-3, -1, 1], goal: [3, -1, 1]}
  - {name: cf2, start: [3, -1, 1], goal: [-3, -1, 1]}
  - {name: cf3, start: [-3, 1, 1], goal: [3, 1, 1]}
  - {name: cf4, start: [3, 1, 1], goal: [-3, 1, 1]}
