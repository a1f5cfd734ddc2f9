import jax

from presca_jax import concepts, envs

env = envs.make("minecraft", maps=100, seed=7)
concept = concepts.Vocabulary("words").load("in_storage_area")
moves = envs.random_rollouts(env, jax.random.key(0), lanes=256, steps=50)
last = jax.tree.map(lambda leaf: leaf[-1], moves.next_state)
inside = jax.vmap(lambda state: concept.classifier(env.render(state)))(last)
