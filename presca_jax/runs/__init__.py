"""One job from config to workdir. `presca_jax.run` is the way in."""

__all__: list[str] = []
