# A dead end deeper than the sensor's range: the drones fly in, see it, and find the way round.
name: cup
bounds: {min: [-5, -4, 0], max: [5, 4, 2.5]}
vehicle: {max_speed: 1.2, max_accel: 4.0}
lidar: {beams: 180, range: 1.8, rate: 10, noise: 0.01}
comms: {range: 4.0, delay: 0.03, loss: 0.05}
obstacles:
  - polygon: [[-1.5, 2.1], [2.1, 2.1], [2.1, -2.1], [-1.5, -2.1],
              [-1.5, -1.9], [1.9, -1.9], [1.9, 1.9], [-1.5, 1.9]]
drones:
  - {name: cf1, start: [-4, -0.8, 0], goal: [4, -0.8, 1]}
  - {name: cf2, start: [-4, 0.0, 0], goal: [4, 0.0, 1]}
  - {name: cf3, start: [-4, 0.8, 0], goal: [4, 0.8, 1]}
