# Two Crazyflies fly their waypoints while a person paces across the room at 1 m/s.
name: walker
bounds: {min: [-4, -4, 0], max: [4, 4, 2.5]}
vehicle: {max_speed: 1.2, max_accel: 4.0}
lidar: {beams: 180, range: 4.0, rate: 10, noise: 0.01}
obstacles:
  - {circle: [0, -3], radius: 0.25, path: [[0, 3]], speed: 1.0}
  - {circle: [1.5, 1.6], radius: 0.3}
drones:
  - {name: cf1, start: [-3, -0.3, 1], waypoints: [[3, -0.3, 1], [3, 2.5, 1.5], [-3, 2.5, 1]]}
  - {name: cf2, start: [3, 0.6, 1], waypoints: [[-3, 0.6, 1], [-3, -2, 1.5], [3, -2, 1]]}
