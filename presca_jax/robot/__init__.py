"""A real robot's planner, which remembers and explains. See `navigation.Navigator`."""

__all__: list[str] = []
