"""What two or more dialects share."""
