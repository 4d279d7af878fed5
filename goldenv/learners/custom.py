"""`learner`: any training code of the user's, walked forward like an agent."""

from collections.abc import Callable, Mapping

from goldenv.backtesting.policies import PolicyLike, fitted
from goldenv.backtesting.policy import Caveat, Policy, caveat_of_carried
from goldenv.errors import GoldenvError, PolicyError, SettingError
from goldenv.learners.learner import Fitter, Learner
from goldenv.market.market import Market
from goldenv.user_code.blame import failure, name_of

Fit = Callable[[Market, int], PolicyLike]


class _Custom(Fitter[Policy]):
    observes = False

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.name = name_of(fit)

    def ingredients(self) -> object:
        return self._fit

    def caveat(self) -> Caveat | None:
        return caveat_of_carried(self._fit, "its fit function", advice="Use only what it is given")

    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Policy:
        try:
            policy = self._fit(past, seed)
        except GoldenvError:
            raise
        except Exception as error:
            raise failure(f"learner {self.name}", error) from error
        try:
            return fitted(policy, until=past.index[-1])
        except PolicyError as error:
            raise PolicyError(f"learner {self.name} must return a policy: {error}") from None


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
