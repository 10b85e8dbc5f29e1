"""What a trial shows, and how its result is scored."""
