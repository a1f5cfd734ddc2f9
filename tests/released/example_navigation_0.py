import jax

from presca_jax import navigation

robot = navigation.load_checkpoint("maze")
world = navigation.generate_maze(jax.random.key(0))
end = navigation.run_episode(world, robot.estimator, robot=robot.robot)
print(f"{end.cost / 10:.1f} m in {end.step} steps")  # lengths are in 0.1 m cells
