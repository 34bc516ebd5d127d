name: pair
bounds: {min: [-3, -3, 0], max: [3, 3, 2]}
lidar: {beams: 36, rate: 10, noise: 0.01}
obstacles: [{circle: [0, 0.7], radius: 0.3}]
drones:
  - {name: cf1, start: [-0.7, 0, 0.4], goal: [0.7, 0, 0.4]}
  - {name: cf2, start: [0.7, 0, 0.4], goal: [-0.7, 0, 0.4]}
