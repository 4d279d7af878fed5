"""Stepping an agent by hand: the environment that suits it, and reading what that returns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from goldenv.arrays import Array
from goldenv.engine.actions import Actions
from goldenv.envs.single import GoldTradingEnv
from goldenv.errors import AgentError
from goldenv.features.observer import Layout, Observer
from goldenv.market.market import Market

State = tuple[Array, ...]
"""What a recurrent agent remembers: for each environment, the features of its latest bars."""


class AgentEnv(GoldTradingEnv):
    """As in a backtest, the agent's observations and actions hold whatever the broker's terms."""

    def __init__(
        self, market: Market, observer: Observer, actions: Actions, **arguments: Any
    ) -> None:
        self._agents_observer = observer
        self._agents_actions = actions
        super().__init__(market, **arguments)

    def _offered_actions(self) -> Actions:
        return self._agents_actions

    def _observer(self) -> Observer:
        return self._agents_observer


def layout_of(observation: Array, layouts: list[Layout]) -> Layout:
    """The layout of which this is one observation or a batch."""
    for layout in layouts:
        if layout.shape in (observation.shape, observation.shape[1:]):
            return layout
    raise AgentError(
        f"the agent observes arrays of shape {layouts[0].shape}, or a batch of them, not "
        f"{observation.shape}: make its environment with agent.make_env(market)"
    )


def as_observations(observation: ArrayLike) -> Array:
    try:
        values = np.asarray(observation, np.float32)
    except (TypeError, ValueError):
        raise AgentError(f"an observation must be an array, not {observation!r:.60}") from None
    if not np.isfinite(values).all():
        raise AgentError("an observation must hold only finite numbers")
    return values


def as_masks(action_masks: ArrayLike, count: int, actions: Actions) -> Array:
    masks = np.array(action_masks, bool, ndmin=2)
    shape = (count, len(actions.menu))
    if masks.shape != shape or not masks.any(axis=1).all():
        raise AgentError(
            f"action_masks must have the shape {shape}, and allow an action in each row"
        )
    return masks


def remembered(
    latest: Array, state: State | None, episode_start: ArrayLike | None, whole: Layout
) -> Array:
    """The windows of `whole`, from shorter ones and the state. Bars before an episode read 0."""
    windows = np.zeros((len(latest), whole.window * whole.per_bar), np.float32)
    if state is not None:
        if np.shape(state[0]) != windows.shape:
            raise AgentError("state must be what predict last returned for these environments")
        windows[:, : -whole.per_bar] = state[0][:, whole.per_bar :]
    if episode_start is not None:
        windows[np.broadcast_to(np.asarray(episode_start, bool), len(windows))] = 0
    windows[:, windows.shape[1] - latest.shape[1] :] = latest
    return windows
