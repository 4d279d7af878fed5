"""Calling users' code safely: whom to blame, what it remembers and what it carries."""
