# Eight Crazyflies cross a forest from both sides at 2 m/s. This is what `make demo` flies.
name: forest
seed: 1
duration: 40
bounds: {min: [-5, -5, 0], max: [5, 5, 2.5]}
vehicle: {model: crazyflie, radius: 0.1, max_speed: 2.0, max_accel: 5.0}
lidar: {beams: 180, range: 4.0, rate: 10, noise: 0.01}
comms: {range: 4.0, delay: 0.03, loss: 0.05}
obstacles:
  - {circle: [-2.6, 2.4], radius: 0.35}
  - {circle: [-2.7, -0.7], radius: 0.3}
  - {circle: [-1.9, -3.3], radius: 0.25}
  - {circle: [-0.9, 3.5], radius: 0.3}
  - {circle: [0.0, 0.1], radius: 0.4}
  - {circle: [0.6, -3.4], radius: 0.35}
  - {circle: [1.3, -1.5], radius: 0.2}
  - {circle: [2.6, 0.9], radius: 0.3}
  - {circle: [2.3, 3.2], radius: 0.25}
  - {circle: [2.9, -0.8], radius: 0.15}
  - polygon: [[-1.8, 0.6], [-1.3, 0.8], [-1.5, 1.3], [-2.0, 1.1]]
  - polygon: [[-1.3, -2.0], [-0.6, -1.8], [-0.7, -1.4], [-1.4, -1.6]]
  - polygon: [[0.3, 1.7], [1.0, 1.5], [1.2, 2.1], [0.5, 2.3]]
  - polygon: [[2.2, -2.9], [2.8, -2.7], [2.4, -2.2]]
drones:
  - {name: cf1, start: [-4.2, -3, 1], goal: [4.2, 2.4, 1]}
  - {name: cf2, start: [-4.2, -1, 1], goal: [4.2, 0.4, 1]}
  - {name: cf3, start: [-4.2, 1, 1], goal: [4.2, -1.6, 1]}
  - {name: cf4, start: [-4.2, 3, 1], goal: [4.2, -3.6, 1]}
  - {name: cf5, start: [4.2, 3, 1], goal: [-4.2, -2.4, 1]}
  - {name: cf6, start: [4.2, 1, 1], goal: [-4.2, -0.4, 1]}
  - {name: cf7, start: [4.2, -1, 1], goal: [-4.2, 1.6, 1]}
  - {name: cf8, start: [4.2, -3, 1], goal: [-4.2, 3.6, 1]}
