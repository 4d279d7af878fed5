"""After training: the next position, drift, and similar past markets."""
