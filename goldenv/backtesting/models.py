"""Models that were trained elsewhere on this environment, as policies."""

import inspect
from typing import Any, Protocol, runtime_checkable

import numpy as np
from gymnasium import spaces

from goldenv.backtesting.policy import DATE_IT, Caveat, Policy
from goldenv.backtesting.run import Run
from goldenv.backtesting.view import View
from goldenv.backtesting.wrappers import Shape, preparation
from goldenv.engine.actions import Actions
from goldenv.engine.masks import action_masks
from goldenv.errors import PolicyError
from goldenv.market.market import Market
from goldenv.user_code import memory
from goldenv.user_code.blame import name_of
from goldenv.user_code.starting import started


@runtime_checkable
class Predictor(Protocol):
    """Anything with stable-baselines3's `predict`, from an observation to an action and a state."""

    def predict(self, observation: Any, /) -> tuple[Any, Any]: ...


class Model(Policy):
    """A `Predictor`, shown the observations that the environment would give it."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self.name = name_of(model)

    def drive(self, run: Run, end: int) -> None:
        # stable-baselines3's own models keep no state, and are costly to copy.
        if hasattr(self.model, "observation_space") and not hasattr(self.model, "reset"):
            self._drive(self.model, run, end)
            return
        with memory.afresh(self.model):
            self._drive(started(self.model), run, end)

    def caveat(self, market: Market) -> Caveat:
        return Caveat(
            "a model trained elsewhere cannot be checked for look-ahead: it may have seen these "
            f"bars. {DATE_IT}",
            maybe_in_sample=True,
        )

    def _drive(self, model: Predictor, run: Run, end: int) -> None:
        prepare, shape = preparation(self.model, run.settings.observer(run.market).layout.shape)
        actions = self._own_actions(shape, run.settings.actions)
        accepted = inspect.signature(model.predict).parameters
        takes_all = any(part.kind is part.VAR_KEYWORD for part in accepted.values())
        takes_masks = "action_masks" in accepted and not actions.continuous
        extras = {"state": None, "episode_start": np.ones(1, bool), "deterministic": True}

        def decide(view: View) -> float:
            given = {name: value for name, value in extras.items() if takes_all or name in accepted}
            if takes_masks:
                given["action_masks"] = action_masks(run.books, actions)[0]
            action, state = model.predict(prepare(view.observation), **given)
            extras.update(state=state, episode_start=np.zeros(1, bool))
            try:
                return actions.target(np.asarray(action))
            except PolicyError as error:
                raise PolicyError(f"policy {run.name}: {error}") from None

        run.ask(decide, end)

    def _own_actions(self, shape: Shape, actions: Actions) -> Actions:
        """What its actions mean, having checked that it fits these settings."""
        sees = getattr(getattr(self.model, "observation_space", None), "shape", shape)
        acts = getattr(self.model, "action_space", actions.space())
        if sees != shape or (isinstance(acts, spaces.Discrete) and acts != actions.space()):
            raise PolicyError(
                f"{self.name} expects observations of shape {sees} and actions in {acts}: "
                "pass the features, window, flatten, positions and other settings that it was "
                "trained with"
            )
        return (
            Actions(np.empty(0), actions.largest_target)
            if isinstance(acts, spaces.Box)
            else actions
        )
