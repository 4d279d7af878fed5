"""The compiled loops of the environments: starting episodes, and stepping one account or many."""

from typing import NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import hot, inlined
from goldenv.engine.ledger import settle
from goldenv.engine.observing import observe
from goldenv.engine.queue import clear, queued
from goldenv.engine.records import IDLE, RUINED, RUNNING, TRUNCATED, Books, Sight
from goldenv.engine.rewards import reward_for


class Outcomes(NamedTuple):
    """What one step of many accounts gave, with a row for each."""

    observations: Array
    rewards: Floats
    equities: Floats
    positions: Floats
    terminated: Array
    truncated: Array


@inlined
def advance(books: Books, index: int, fills: Array | None) -> None:
    """Settle one step of an account whose newest order is already in its queue."""
    account = books.accounts[index]
    step = books.steps[np.uint64(account.row)]
    settle(account, books.terms[0], step, queued(books, index, 0), fills)
    account.row += 1
    if account.row == account.last_row and account.status == RUNNING:
        account.status = TRUNCATED


@inlined
def last_reward(books: Books, index: int) -> float:
    """The reward for the step just settled. Ask once, since some rewards remember."""
    account = books.accounts[index]
    return reward_for(account, books.terms[0], books.steps[np.uint64(account.row - 1)])


@hot
def restart(books: Books, blank: Array, chosen: Array, length: int) -> None:
    """Open accounts on windows of `length` steps, each placed by its own random stream."""
    for index in chosen:
        stream, draw = _split_mix(np.uint64(books.accounts[index].stream))
        books.accounts[index] = blank[0]
        account = books.accounts[index]
        account.stream = np.int64(stream)
        account.row = np.int64(draw % np.uint64(len(books.steps) - length))
        account.last_row = account.row + length
        account.mean_square = books.steps[account.row].volatility ** 2
        clear(books, index)


@hot
def step_one(
    books: Books, sight: Sight, target: float, observation: Array
) -> tuple[float, float, float, int]:
    """Step the only account. Returns its reward, equity, position and status."""
    account = books.accounts[0]
    if account.status != RUNNING:
        return 0.0, 0.0, 0.0, IDLE
    queued(books, 0, books.terms[0].delay).target = target
    advance(books, 0, None)
    reward = last_reward(books, 0)
    observe(books, sight, 0, observation)
    return reward, account.equity, account.position, account.status


@hot
def step_many(books: Books, sight: Sight, targets: Floats, outcomes: Outcomes) -> int:
    """Step every running account, and return how many episodes ended."""
    count = len(books.accounts)
    # Three short loops let the processor overlap more accounts than one long loop does.
    for index in range(count):
        if books.accounts[index].status == RUNNING:
            queued(books, index, books.terms[0].delay).target = targets[index]
            advance(books, index, None)

    ended = 0
    for index in range(count):
        account = books.accounts[index]
        if account.status == IDLE:  # just restarted, so this step only shows its first bar
            account.status = RUNNING
            outcomes.rewards[index] = 0.0
        else:
            outcomes.rewards[index] = last_reward(books, index)
        outcomes.equities[index] = account.equity
        outcomes.positions[index] = account.position
        outcomes.terminated[index] = account.status == RUINED
        outcomes.truncated[index] = account.status == TRUNCATED
        ended += account.status != RUNNING

    for index in range(count):
        observe(books, sight, index, outcomes.observations[index])
    return ended


@inlined
def _split_mix(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state of Steele, Lea and Flood's SplitMix64, and its random number."""
    state += np.uint64(0x9E3779B97F4A7C15)
    draw = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    draw = (draw ^ (draw >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, draw ^ (draw >> np.uint64(31))
