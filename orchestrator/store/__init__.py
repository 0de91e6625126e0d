"""The database of measurements and results."""
