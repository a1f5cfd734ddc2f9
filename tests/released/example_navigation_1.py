import numpy as np

from presca_jax import navigation

grid = np.full((120, 120), -1)  # np.reshape(msg.data, (msg.info.height, msg.info.width))
grid[50:70, 20:100] = 0  # a corridor, open at both ends
grid[[49, 70], 20:100] = 100
panorama = np.full((128, 512, 3), 128, np.uint8)  # 360° by 90°, the heading in the middle
robot = navigation.load_checkpoint("building")
decision = navigation.choose_subgoal(
    robot, grid, panorama, pose=(6.0, 6.0, 0.0), goal=(15.0, 9.0), resolution=0.1
)
print(decision.subgoals[decision.chosen], decision.waypoint)
