"""The delay queue: each account's orders wait in a ring of `delay + 1` slots."""

import numpy as np

from goldenv.compiled import inlined
from goldenv.engine.records import Books, Order


@inlined
def queued(books: Books, index: int, wait: int) -> Order:
    """The account's order that fills `wait` steps after this one. `wait=delay` is the newest."""
    delay = books.terms[0].delay
    slot = (books.accounts[index].row + wait) % (delay + 1) if delay else 0
    order: Order = books.queues[np.uint64(index), np.uint64(slot)]
    return order


@inlined
def clear(books: Books, index: int) -> None:
    """Cancel all of an account's orders."""
    for order in books.queues[index]:
        order.target = np.nan
