"""The environments that an agent trains in: rewards of a standard size and, by default, no luck."""

from typing import NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from goldenv.agents.belief import ADDED_COLUMNS, Belief
from goldenv.arrays import Array, Floats
from goldenv.engine.records import RUINED
from goldenv.envs.vector import GoldTradingVectorEnv
from goldenv.features.observer import Observer
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code import memory

TRIAL_ENVS = 256
TRIAL_STEPS = 32


class Calibration(NamedTuple):
    """How a reward behaves under random actions."""

    sensitivity: Floats
    """How much of it comes from each column of `PracticeEnvs.luck`."""
    size: float
    """Its standard deviation, once that luck is out. One recipe then suits every bar size."""


class PracticeEnvs(GoldTradingVectorEnv):
    """The vector environment, with rewards and observations as a belief would have them."""

    def __init__(
        self, count: int, market: Market, length: int, settings: Settings, belief: Belief | None
    ) -> None:
        self._belief = belief
        self.calibration = Calibration(np.zeros(4), 1.0)
        self.trial: list[tuple[Floats, Floats, Floats]] | None = None
        super().__init__(count, market, length, AutoresetMode.SAME_STEP, **vars(settings))

    def _observer(self) -> Observer:
        observer = super()._observer()
        if self._belief is None:
            return observer
        features = observer.sight.features
        self._risk = self._belief.risk(features) / 100
        self._edge = self._belief.edge.forecast(features)
        self._lean = self._belief.lean(features)
        return observer.showing(self._belief.shown(features), ADDED_COLUMNS)

    def step(self, actions: object) -> tuple[Array, Floats, Array, Array, dict[str, object]]:
        accounts = self._accounts.books.accounts
        self._paid_before = accounts["fees"] + accounts["financing"]
        return super().step(actions)

    def _reward(self, rewards: Floats, restarting: Array) -> None:
        super()._reward(rewards, restarting)
        if self._belief is None:
            real = believed = np.zeros((len(rewards), 4))
        else:
            real, believed = self._gains(self._belief)
        if self.trial is not None:
            self.trial.append((rewards.copy(), real, believed))
        rewards += (believed - real) @ self.calibration.sensitivity
        rewards /= self.calibration.size

    def _gains(self, belief: Belief) -> tuple[Floats, Floats]:
        """What prices gave each account in the last step, and what they were believed to give.

        Each comes in the forms that a reward may take it in: as it is, in volatilities and in
        money; and then gold's own return.
        """
        books = self._accounts.books
        accounts = books.accounts
        rows = accounts["row"] - 1
        steps = books.steps[rows]
        before = accounts["previous_equity"]
        paid = accounts["fees"] + accounts["financing"] - self._paid_before
        solvent = accounts["status"] != RUINED  # ruin is never put down to luck
        real = np.log(np.where(solvent, (accounts["equity"] + paid) / before, 1))

        risk = self._risk[rows]
        exposure = accounts["units"] * steps["fill_price"] / before
        departure = exposure - self._lean[rows] * steps["sizing"]
        penalty = belief.stiffness / 2 * departure**2 * risk / (belief.usual_risk / 100)
        # Gold is taken to earn what holding it costs, and its usual return beyond that.
        carry = books.terms["long_rate"] * steps["years"]
        believed = risk * (exposure * self._edge[rows] - penalty) + exposure * carry

        ones = np.ones(len(rows))
        forms = np.column_stack((ones, 1 / steps["volatility"], before, 0 * ones))
        real_forms = real[:, None] * forms
        real_forms[:, -1] = steps["market_return"]
        return real_forms, believed[:, None] * forms


def practice_envs(
    count: int, market: Market, length: int, settings: Settings, belief: Belief | None
) -> PracticeEnvs:
    """Environments whose reward has been calibrated on a copy, which leaves its state unused."""
    with memory.stand_in(settings.reward) as reward:
        copy = Settings.of(vars(settings) | {"reward": reward})
        calibration = _calibrate(PracticeEnvs(TRIAL_ENVS, market, length, copy, belief))
    envs = PracticeEnvs(count, market, length, settings, belief)
    envs.calibration = calibration
    return envs


def _calibrate(envs: PracticeEnvs) -> Calibration:
    envs.trial = []
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(TRIAL_STEPS):
        envs.step(envs.action_space.sample())
    rewards, real, believed = (np.concatenate(part) for part in zip(*envs.trial, strict=True))
    sizes = real.std(axis=0) + 1e-300
    # The first three forms are nearly alike, so differences too small to measure are left out.
    sensitivity = np.linalg.lstsq(real / sizes, rewards - rewards.mean(), rcond=1e-3)[0] / sizes
    size = np.std(rewards + (believed - real) @ sensitivity)
    return Calibration(sensitivity, float(size) or 1.0)
