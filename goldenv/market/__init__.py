"""Markets: validated, immutable bars, read from files or simulated."""
