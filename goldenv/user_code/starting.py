"""Starting a user's policy object for a new run."""

import copy
from typing import Any

from goldenv.user_code.blame import failure, name_of


def started(policy: Any) -> Any:
    """A policy with no memory of an earlier run: a class is made, an object reset or copied."""
    reset = getattr(getattr(policy, "__self__", policy), "reset", None)
    try:
        if isinstance(policy, type):
            return policy()
        if callable(reset):
            reset()
            return policy
    except Exception as error:
        raise failure(f"starting policy {name_of(policy)}", error) from error
    try:
        return copy.deepcopy(policy)
    except Exception:  # it holds a connection or a lock, so its changes are undone instead
        return policy
