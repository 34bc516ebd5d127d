# Eight Crazyflies fly the four kinds of stage, and then return to their starts.
name: formations
duration: 70
bounds: {min: [-4, -4, 0], max: [4, 4, 4]}
vehicle: {max_speed: 1.5, max_accel: 4.0}
lidar: {beams: 180, range: 4.0, rate: 10, noise: 0.01}
mission:
  - {task: formation, shape: circle, at: [0, 0, 1.2], spacing: 1.0, duration: 4}
  - {task: swap, duration: 5}
  - {task: formation, shape: cube, at: [0, 0, 1.8], spacing: 1.0, duration: 4}
  - {task: shared_goal, at: [-2, 1, 1.5], duration: 4}
  - {task: moving_goal, at: [2, 1, 2], duration: 8}
drones:
  - {name: cf1, start: [-1.5, -2, 0]}
  - {name: cf2, start: [-0.5, -2, 0]}
  - {name: cf3, start: [0.5, -2, 0]}
  - {name: cf4, start: [1.5, -2, 0]}
  - {name: cf5, start: [-1.5, -3, 0]}
  - {name: cf6, start: [-0.5, -3, 0]}
  - {name: cf7, start: [0.5, -3, 0]}
  - {name: cf8, start: [1.5, -3, 0]}
