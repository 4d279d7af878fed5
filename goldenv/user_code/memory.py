"""Making a user's function forget what it learned in an earlier run.

A run works on the user's own objects, so that a log can be read afterwards. What it changed is
noted, and is undone before the next run that can reach it, unless the user has changed it since.
"""

import contextlib
import copy
import itertools
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import cloudpickle

from goldenv.user_code import contents, reachable
from goldenv.user_code.contents import ABSENT, Contents, Kind

T = TypeVar("T")
_SEQUENCE_ITERATORS = tuple(type(iter(empty)) for empty in ([0], (0,), range(0)))


@dataclass
class _Saved:
    """What one object held at some time."""

    holder: object
    kind: Kind
    parts: Contents

    def read_again(self) -> Contents:
        return self.kind.read(self.holder)

    def restore(self) -> None:
        for key in contents.differing(self.kind, self.parts, self.read_again()):
            self.kind.write(self.holder, key, self.parts.get(key, ABSENT))


@dataclass
class _Trace:
    """The parts of one object that runs have changed: as they were, and as they were left."""

    holder: object
    before: Contents = field(default_factory=dict)
    after: Contents = field(default_factory=dict)


_TRACES: dict[int, _Trace] = {}
"""By the object's id, since two functions may share it, and a list takes no weak reference."""


class Start:
    """A function's state with earlier runs undone. Making one undoes them."""

    def __init__(self, function: object) -> None:
        self._start: list[_Saved] = []
        self._as_found: list[_Saved] = []
        for found in reachable.walk(function):
            kind = contents.kind_of(found)
            if kind is None:
                continue
            if id(found.value) in _TRACES:
                self._undo(found.value, kind, found.keys)
            self._start.append(_Saved(found.value, kind, kind.read(found.value)))

    def restore(self) -> None:
        """Go back to the start."""
        for saved in self._start:
            saved.restore()

    def leave_no_trace(self) -> None:
        """Put everything back as it was found, with what earlier runs had left."""
        self.restore()
        for saved in reversed(self._as_found):
            saved.restore()

    def forget_undone(self) -> None:
        """Drop the notes of earlier runs' changes, now that they are undone for good."""
        for saved in self._as_found:
            trace = _TRACES[id(saved.holder)]
            for key in saved.parts | saved.read_again():
                trace.before.pop(key, None)
                trace.after.pop(key, None)

    def lend_iterators(self) -> None:
        """An iterator cannot be rewound, so keep each one unused and give the run a branch."""
        for saved in self._start:
            for key, part in saved.parts.items():
                if isinstance(part, Iterator) and _is_plain_iterator(part):
                    [unused] = itertools.tee(part, 1)
                    saved.parts[key] = unused
                    saved.kind.write(saved.holder, key, copy.copy(unused))

    def note_changes(self) -> None:
        """Leave the state as it is, for the next run to undo."""
        for saved in self._start:
            now = saved.read_again()
            for key in contents.differing(saved.kind, saved.parts, now):
                trace = _TRACES.setdefault(id(saved.holder), _Trace(saved.holder))
                trace.before[key] = saved.parts.get(key, ABSENT)
                trace.after[key] = now.get(key, ABSENT)

    def _undo(self, holder: object, kind: Kind, keys: frozenset[str] | None) -> None:
        trace = _TRACES[id(holder)]
        now = kind.read(holder)
        self._as_found.append(_Saved(holder, kind, now))
        as_left = {key: part for key, part in trace.after.items() if part is not ABSENT}
        for key, part in trace.before.items():
            is_reachable = keys is None or key in keys
            # A part that is not as the run left it has been changed by the user, and stays.
            if is_reachable and contents.same_part(kind, key, as_left, now):
                kind.write(holder, key, part)


@contextlib.contextmanager
def afresh(function: object) -> Iterator[Start]:
    """A run of `function`, which starts as its first did. Its changes last until the next."""
    _drop_unused_traces()
    start = Start(function)
    start.forget_undone()
    try:
        yield start
    finally:
        start.note_changes()


@contextlib.contextmanager
def borrowed(function: object) -> Iterator[Start]:
    """A look at `function` as it was before any run, which leaves no trace."""
    start = Start(function)
    try:
        yield start
    finally:
        start.leave_no_trace()


@contextlib.contextmanager
def watched(function: object) -> Iterator[None]:
    """A use of `function` that undoes nothing, yet lets `borrowed` still see its first state."""
    with borrowed(function) as start:
        pass
    try:
        yield
    finally:
        start.note_changes()


@contextlib.contextmanager
def stand_in(function: T) -> Iterator[T]:
    """A copy of `function` for trial calls. Whatever the two share is put back afterwards."""
    with borrowed(function):
        try:
            spare = pickle.loads(cloudpickle.dumps(function))
        except Exception:  # it holds something that cannot be copied, such as a connection
            spare = function
        yield spare


def _is_plain_iterator(iterator: Iterator[object]) -> bool:
    """Whether it only counts or lists values, unlike a file or a generator."""
    kind = type(iterator)
    return kind.__module__ == "itertools" or kind in _SEQUENCE_ITERATORS


def _drop_unused_traces() -> None:
    for key, trace in list(_TRACES.items()):
        if sys.getrefcount(trace.holder) <= 2:  # the trace's reference, and the argument
            del _TRACES[key]
