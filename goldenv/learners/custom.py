"""`learner`: any training code of the user's, walked forward like an agent."""

from collections.abc import Callable, Mapping
from pickle import PicklingError

import pandas as pd

from goldenv.backtesting.policies import Dated, PolicyLike, as_policy
from goldenv.backtesting.policy import Caveat, Policy, caveat_of_carried
from goldenv.errors import GoldenvError, PolicyError, SettingError
from goldenv.learners import pickling
from goldenv.learners.learner import Fitter, Learner
from goldenv.market.clock import Time
from goldenv.market.market import Market
from goldenv.market.withholding import nothing_after
from goldenv.user_code import memory
from goldenv.user_code.blame import failure, name_of

Fit = Callable[[Market, int], PolicyLike]


class _Snapshot(Dated):
    """A copy of a policy as it was fitted, which no later fit can change."""

    def __init__(self, content: bytes, until: Time) -> None:
        super().__init__(pickling.loads(content), until)
        self._content = content

    def __reduce__(self) -> tuple[object, ...]:
        return _Snapshot, (self._content, self.until)


class _Custom(Fitter[Policy]):
    observes = False

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.name = name_of(fit)
        self._seen_until: pd.Timestamp | None = None

    def ingredients(self) -> object:
        return self._fit

    def caveat(self) -> Caveat | None:
        return caveat_of_carried(self._fit, "its fit function", advice="Use only what it is given")

    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Policy:
        until = past.index[-1]
        # What it remembers, such as a log or a model, may carry only forward in time.
        is_later = self._seen_until is not None and self._seen_until <= until
        self._seen_until = until
        with (memory.watched if is_later else memory.afresh)(self._fit), nothing_after(past):
            try:
                policy = self._fit(past, seed)
            except GoldenvError:
                raise
            except Exception as error:
                raise failure(f"learner {self.name}", error) from error
        try:
            content = pickling.dumps(as_policy(policy))
        except (PolicyError, PicklingError, TypeError) as error:
            raise PolicyError(
                f"learner {self.name} must return a policy that can be pickled: {error}"
            ) from None
        with memory.borrowed(self._fit):  # loading a notebook's class rewrites it
            return _Snapshot(content, until)


def learner(fit: Fit) -> Learner:
    """Make a learner of your own training code, for `compare` to run before each fold.

    Args:
        fit: Called as `fit(train, seed)`, with a market that holds no bar of the fold or later.
            It returns anything that `backtest` takes. The seeds' targets are averaged.

    Returns:
        A learner, which goes wherever a policy goes in `compare`.

    Example:
        >>> def fit(train, seed):
        ...     side = np.sign(train.returns.mean())
        ...     return lambda view: side
        >>> market = goldenv.simulate.random_walk(500)
        >>> study = goldenv.compare(market, {"own": goldenv.learner(fit)}, algos=[], jobs=1)
        >>> study.verdicts["own"].verified
        True
    """
    if not callable(fit):
        raise SettingError(f"learner takes a function fit(train, seed), not {fit!r:.60}")
    return _Custom(fit)
