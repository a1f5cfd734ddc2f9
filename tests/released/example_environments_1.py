import jax

from presca_jax import envs, preferences

train = preferences.make_ppo(envs.make("cats"), rounds=2, updates_a_round=2)
agents, success = jax.jit(jax.vmap(train))(jax.random.split(jax.random.key(0), 3))
print(success.shape)  # three seeds, two rounds
