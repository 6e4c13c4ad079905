"""A user's project folder: making one, and checking its settings."""
