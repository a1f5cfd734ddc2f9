"""A stand-in for nav2_msgs. Its types have no compiled support, so they travel as JSON strings."""
