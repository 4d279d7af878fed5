"""Which actions the ledger would carry out, found by trying each on a copy of the account."""

import math

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled
from goldenv.engine.actions import Actions
from goldenv.engine.ledger import execute, is_barred
from goldenv.engine.queue import queued
from goldenv.engine.records import Account, Books, Order, Step, Terms
from goldenv.errors import SettingError


def action_masks(books: Books, actions: Actions) -> Array:
    """For each account and each action, whether it is allowed."""
    if actions.continuous:
        raise SettingError('action masks need positions to be a list of numbers, not "continuous"')
    masks = np.empty((len(books.accounts), len(actions.menu)), bool)
    fill_masks(books, actions.menu, masks)
    return masks


@compiled
def fill_masks(books: Books, menu: Floats, masks: Array) -> None:
    """Allow each target that is neither barred nor below one lot; or all, if none is left."""
    terms = books.terms[0]
    copies = np.empty(2, books.accounts.dtype)
    orders = np.zeros(1, books.queues.dtype)
    steps = np.zeros(1, books.steps.dtype)
    for index in range(len(books.accounts)):
        # The real step holds the next bar's prices, so orders are tried at this bar's close.
        latest = books.steps[books.accounts[index].row]
        steps[0].fill_price = latest.close
        steps[0].sizing = latest.sizing

        # Orders that are waiting arrive first. Each counts toward a cooldown, or lifts the bar.
        copies[0] = books.accounts[index]
        for wait in range(terms.delay):
            waiting = queued(books, index, wait)
            if not math.isnan(waiting.target):
                _try(copies[0], terms, steps[0], waiting)

        for action in range(len(menu)):
            copies[1] = copies[0]
            orders[0].target = menu[action]
            masks[index, action] = _try(copies[1], terms, steps[0], orders[0])
        if not masks[index].any():
            masks[index] = True


@compiled
def _try(account: Account, terms: Terms, step: Step, order: Order) -> bool:
    """Give an account an order. Returns whether it got what it asked for."""
    barred = is_barred(account, order)
    unfilled = account.unfilled_orders
    execute(account, terms, step, order, None)
    return not barred and account.unfilled_orders == unfilled
