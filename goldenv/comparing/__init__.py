"""A whole study in one call, and the folder that keeps it."""
