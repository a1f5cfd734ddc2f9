from presca_jax import explanations, navigation

robot = navigation.load_checkpoint("maze")
maze = navigation.read_map("maze:3")
situation = explanations.situation_at(maze.world(*maze.task), robot, step=20)
answer = explanations.explain(situation, robot.estimator, form="abridged")
print(answer.text, answer.changes)
