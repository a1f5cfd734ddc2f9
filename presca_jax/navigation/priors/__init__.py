"""What is known of a building before a trip: floor plans and experience, and how they fit."""
