"""The compiled loops around the ledger: one account, many accounts, and a whole path."""

import math

import numpy as np

from goldenv.arrays import Array, Floats, Record
from goldenv.compiled import hot, inlined
from goldenv.engine.ledger import settle
from goldenv.engine.records import RUINED, RUNNING, TRUNCATED
from goldenv.engine.rewards import reward_for
from goldenv.engine.state import LIMIT, read_state

IDLE = 3
"""The status of an account that must be reset before it steps."""


@inlined
def _due_order(pending: Floats, index: int, account: Record, terms: Record, target: float) -> float:
    """Queue `target`, and return the order from `delay` bars ago."""
    if terms.delay == 0:
        return target
    slot = account.row % terms.delay
    due = pending[index, slot]
    pending[index, slot] = target
    return float(due)


@inlined
def _advance(
    account: Record, terms: Record, step: Record, due: float, journal: Array | None
) -> None:
    settle(account, terms, step, due, journal)
    account.row += 1
    if account.row == account.end and account.status == RUNNING:
        account.status = TRUNCATED


@inlined
def _observe(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    features: Array,
    states: Array,
    index: int,
    out: Array,
) -> None:
    account, terms, width = accounts[index], rules[0], features.shape[1]
    row = np.uint64(account.row)  # unsigned indices need no check for wrapping round
    for column in range(width):
        out[column] = features[row, column]
    out[width] = min(max(account.position, -LIMIT), LIMIT)
    for column in range(len(states)):
        if states[column] >= 0:
            value = read_state(account, terms, tape[row], states[column])
        elif -states[column] <= terms.delay:
            value = pending[index, (account.row - states[column] - 1) % terms.delay]
        else:
            value = 0.0
        out[width + 1 + column] = 0.0 if math.isnan(value) else min(max(value, -LIMIT), LIMIT)


@hot
def restart(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    blank: Array,
    index: int,
    length: int,
) -> None:
    """Open an account on a window of `length` steps, placed by the account's own random stream."""
    stream = np.uint64(accounts[index].stream) + np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
    draw = (stream ^ (stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    draw = (draw ^ (draw >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    accounts[index] = blank[0]
    account = accounts[index]
    account.stream = np.int64(stream)
    account.row = np.int64((draw ^ (draw >> np.uint64(31))) % np.uint64(len(tape) - length))
    account.end = account.row + length
    account.square = tape[account.row].volatility ** 2
    for slot in range(rules[0].delay):
        pending[index, slot] = np.nan


@hot
def restart_chosen(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    blank: Array,
    chosen: Array,
    length: int,
) -> None:
    for index in chosen:
        restart(accounts, rules, tape, pending, blank, index, length)


@hot
def observe_chosen(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    features: Array,
    states: Array,
    chosen: Array,
    out: Array,
) -> None:
    for row, index in enumerate(chosen):
        _observe(accounts, rules, tape, pending, features, states, index, out[row])


@hot
def step_one(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    features: Array,
    states: Array,
    target: float,
    out: Array,
) -> tuple[float, float, float, int]:
    """Step account 0. Returns its reward, equity, position and status."""
    account, terms = accounts[0], rules[0]
    if account.status != RUNNING:
        return 0.0, 0.0, 0.0, IDLE
    step = tape[account.row]
    _advance(account, terms, step, _due_order(pending, 0, account, terms, target), None)
    reward = reward_for(account, terms, step)
    _observe(accounts, rules, tape, pending, features, states, 0, out)
    return reward, account.equity, account.position, account.status


@hot
def first_bad_action(actions: Floats, choices: int) -> int:
    """The index of the first action that is not allowed, or -1. No `choices` means continuous."""
    for index, action in enumerate(actions):
        listed = (action >= 0) & (action < choices) & (action == np.floor(action))
        if not (listed if choices else math.isfinite(action)):
            return index
    return -1


@hot
def step_many(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    features: Array,
    states: Array,
    actions: Floats,
    menu: Floats,
    reach: float,
    out: Array,
    figures: Floats,
    flags: Array,
) -> int:
    """Step every running account, and return how many episodes ended.

    `figures` receives rewards, equities and positions; `flags`, terminations and truncations.
    """
    terms, ended = rules[0], 0
    # Three short loops let the processor overlap more accounts than one long loop does.
    for index in range(len(accounts)):
        account, action = accounts[index], actions[index]
        if account.status == RUNNING:
            target = menu[np.uint32(action)] if len(menu) else reach * min(max(action, -1.0), 1.0)
            due = _due_order(pending, index, account, terms, target)
            _advance(account, terms, tape[np.uint64(account.row)], due, None)
    for index in range(len(accounts)):
        account = accounts[index]
        if account.status == IDLE:  # just restarted, so this step only shows its first bar
            account.status, figures[0, index] = RUNNING, 0.0
        else:
            figures[0, index] = reward_for(account, terms, tape[np.uint64(account.row - 1)])
        figures[1, index], figures[2, index] = account.equity, account.position
        flags[0, index], flags[1, index] = account.status == RUINED, account.status == TRUNCATED
        ended += account.status != RUNNING
    for index in range(len(accounts)):
        _observe(accounts, rules, tape, pending, features, states, index, out[index])
    return ended


@hot
def decide(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    journal: Array,
    log: Floats,
    row: int,
    target: float,
) -> tuple[float, float]:
    """Record the decision at bar `row` and trade it. Returns the next bar's equity and position.

    `log` holds each bar's target, equity and position. Equity is NaN once the run is over.
    """
    account, terms = accounts[0], rules[0]
    log[0, row] = target
    if account.status != RUNNING:
        return np.nan, 0.0
    step = tape[row]
    _advance(account, terms, step, _due_order(pending, 0, account, terms, target), journal)
    if terms.reward != 0:  # for the state that it keeps, which a policy may observe
        reward_for(account, terms, step)
    log[1, row + 1], log[2, row + 1] = account.equity, account.position
    return np.nan if account.status == RUINED else account.equity, account.position


@hot
def play(
    accounts: Array,
    rules: Array,
    tape: Array,
    pending: Floats,
    journal: Array,
    log: Floats,
    first: int,
    choices: Floats,
    held: Floats,
) -> None:
    """Decide bars from `first` on. `choices[row, i]` is the target while holding `held[i]`."""
    for row in range(len(choices)):
        column = 0
        while column < len(held) - 1 and held[column] != accounts[0].position:
            column += 1
        if accounts[0].status == RUINED:
            return
        decide(accounts, rules, tape, pending, journal, log, first + row, choices[row, column])
