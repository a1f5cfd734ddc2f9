"""What a frame shows, worked out from logged play with no question: things, places, the agent."""
