"""The paper's Minecraft domain: make a ladder and drop it at the dock."""

from presca_jax.envs.minecraft.env import Minecraft, make

__all__ = ["Minecraft", "make"]
