"""The one reader and writer of users' CSV and xlsx."""
