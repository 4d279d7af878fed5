"""Copying features and account state into observations."""

import math

import numpy as np

from goldenv.arrays import Array
from goldenv.compiled import hot, inlined
from goldenv.engine.queue import queued
from goldenv.engine.records import Books, Sight
from goldenv.engine.state import LIMIT, read_state


@inlined
def observe(books: Books, sight: Sight, index: int, observation: Array) -> None:
    """Fill in one account's observation: the features, the position, then any other state."""
    account = books.accounts[index]
    terms = books.terms[0]
    row = np.uint64(account.row)  # unsigned indices need no check for wrapping round
    width = sight.features.shape[1]
    for column in range(width):
        observation[column] = sight.features[row, column]
    observation[width] = _clipped(account.position)
    for column in range(len(sight.states)):
        state = sight.states[column]
        if state >= 0:
            value = read_state(account, terms, books.steps[row], state)
        elif -state <= terms.delay:
            value = queued(books, index, -state - 1).target
        else:  # an agent that trained with a longer delay
            value = 0.0
        observation[width + 1 + column] = 0.0 if math.isnan(value) else _clipped(value)


@hot
def observe_chosen(books: Books, sight: Sight, chosen: Array, observations: Array) -> None:
    """Fill in one row of `observations` for each chosen account."""
    for place, index in enumerate(chosen):
        observe(books, sight, index, observations[place])


@inlined
def _clipped(value: float) -> float:
    return min(max(value, -LIMIT), LIMIT)
