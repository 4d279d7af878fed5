"""Sweeps: choosing a rule's parameters on the bars before each fold."""
