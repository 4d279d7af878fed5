"""Results as pages, files and pictures."""
