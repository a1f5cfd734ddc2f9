"""The jobs that teach concepts to a gridworld agent."""
