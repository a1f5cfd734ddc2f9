"""Floor plans that are out of date, and doors that change: what they are worth to the robot."""
