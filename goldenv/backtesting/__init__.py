"""Running a policy: its view, and its record."""
