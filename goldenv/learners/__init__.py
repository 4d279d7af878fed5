"""Learners turn past bars into a policy. A study fits one afresh for each fold."""
