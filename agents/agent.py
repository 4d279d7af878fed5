"""A trained agent: one network for each seed, acting together."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.agents import stepping, storage
from goldenv.agents.committee import Committee
from goldenv.agents.snapshot import Snapshot
from goldenv.arrays import Array, Floats
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.run import Run
from goldenv.engine.rules import BROKER
from goldenv.envs.single import GoldTradingEnv
from goldenv.errors import AgentError, GoldenvWarning
from goldenv.features.indicators import SHAPE_SOURCES
from goldenv.features.observer import Layout, Observer
from goldenv.market import clock
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.options import TradingOptions
from goldenv.user_code.blame import name_of

LEVELS = 20
"""With a belief, continuous actions move in twentieths, so that no bar brings a trade of cents."""
CHUNK = 16_384
"""The bars that are prepared at a time, which bounds the memory used."""
RELIED_ON = 0.1
"""A feature matters to an agent if it moves the edge by this share of its scale."""


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Snapshot, Policy):
    """A trained policy, from `agents.train`, `agents.load` or `agents.ensemble`."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.algo

    @property
    def seeds(self) -> list[int]:
        """The seed of each of its networks."""
        return [member.seed for member in self.members]

    @property
    def finding(self) -> str:
        """What it found in its training bars, in a few words."""
        if self.only_holds:
            return "an earlier release found no timing skill, so it always holds gold"
        if self.belief is None:
            return "no test of evidence restrained its networks"
        if not self.relied_on:
            return "it found no edge worth trading, so it mostly sizes a holding of gold"
        return (
            f"it found an edge in {', '.join(self.relied_on[:3])}, which it expects to be worth "
            f"a Sharpe ratio of {self.belief.edge_sharpe:.2f} after costs"
        )

    @property
    def relied_on(self) -> list[str]:
        """The features behind its edge, the most important first; none without a tradeable edge."""
        if self.belief is None or self.belief.edge_sharpe < RELIED_ON:
            return []
        reliance = pd.Series(
            self.belief.reliance, self.observation_names[: len(self.belief.reliance)]
        )
        return list(reliance[reliance > RELIED_ON].sort_values(ascending=False).index)

    @property
    def only_holds(self) -> bool:
        return all(member.stand_in for member in self.members)

    @property
    def rows_observed(self) -> int:
        return self.settings.window + self._committee.memory - 1

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to one file, atomically. Nothing in it is pickled.

        Args:
            path: The file to write.
        """
        storage.write(self, path)

    def make_env(
        self,
        market: MarketLike | None = None,
        episode_length: int | None = None,
        render_mode: Literal["ansi", "rgb_array"] | None = None,
        **options: Unpack[TradingOptions],
    ) -> GoldTradingEnv:
        """Make the environment in which `predict` does what a backtest would.

        Args:
            market: The prices. The default is the bundled series.
            episode_length: The steps in an episode, which then starts at a seeded random bar.
            render_mode: `ansi` for a line of text, or `rgb_array` for a picture.
            **options: As for `backtest`. The agent brings its own features, positions, stops and
                sizing, but never its own costs.

        Returns:
            An environment with the agent's observations and actions.
        """
        market = as_market(market)
        return stepping.AgentEnv(
            market,
            self.observer(market),
            self.settings.actions,
            episode_length=episode_length,
            render_mode=render_mode,
            **{**self.options(), **options},
        )

    def predict(
        self,
        observation: ArrayLike,
        state: stepping.State | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
        action_masks: ArrayLike | None = None,
    ) -> tuple[Array, stepping.State | None]:
        """Choose an action, as a stable-baselines3 model does.

        Args:
            observation: One or a batch, from `make_env` or an environment with the same settings.
            state: What the last call returned. Only a recurrent agent outside `make_env` has any.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: False draws the action from one of its networks, chosen at random.
            action_masks: The environment's `action_masks()`, for an agent that trained with them.

        Returns:
            The action, or one for each observation of a batch; and the state for the next call.
        """
        given = stepping.as_observations(observation)
        layout = stepping.layout_of(given, self._layouts)
        is_batch = given.shape != layout.shape
        features, accounts = layout.split(given if is_batch else given[None])
        next_state = None
        if layout.window < self.rows_observed:
            features = stepping.remembered(features, state, episode_start, self._layouts[0])
            next_state = (features,)

        committee = self._committee
        masks = None
        if action_masks is not None:
            if not committee.takes_masks:
                raise AgentError(f"a {self.algo} agent takes no action_masks: train maskable_ppo")
            masks = stepping.as_masks(action_masks, len(features), self.settings.actions)
        choose = committee.actions if deterministic else committee.sampled_actions
        actions = choose(self.shown(features), accounts, masks)
        if self.settings.actions.continuous:
            actions = actions.astype(np.float32).reshape(-1, 1)
        else:
            actions = actions.astype(np.int64)
        return actions if is_batch else actions.squeeze(0), next_state

    def options(self) -> dict[str, Any]:
        # The broker's terms are the backtest's, so that all policies pay alike.
        return {name: value for name, value in vars(self.settings).items() if name not in BROKER}

    def caveat(self, market: Market) -> Caveat | None:
        if market.index[0] >= self.training.last:
            return None
        reason = (
            f"the agent trained on bars up to {clock.show(self.training.last)}, so earlier ones "
            "are not out of sample: start after that (--start, with --set train_fraction=0)"
        )
        warnings.warn(reason, GoldenvWarning, stacklevel=4)
        return Caveat(reason, maybe_in_sample=True)

    def observer(self, market: Market) -> Observer:
        self._check_bars(market)
        self._check_related(market)
        settings = self.settings
        return Observer(market, settings.features, self.rows_observed, settings, settings.flatten)

    def drive(self, run: Run, end: int) -> None:
        sight = self.observer(run.market).sight
        for start in range(run.row, end, CHUNK):
            chunk_end = min(start + CHUNK, end)
            shown = self.shown(sight.features[start:chunk_end])
            self._committee.drive(run, chunk_end, shown, sight.states)

    def targets(self, features: Array, accounts: Array) -> Floats:
        # For rows of `observer(market)`'s features, and of the position and other state.
        return self._committee.targets(self.shown(features), accounts)

    def shown(self, features: Array) -> Array:
        # What the networks see: for each row, the observation of each decision that they remember.
        per_row = features.shape[1] // self.rows_observed
        width = per_row * self.settings.window
        steps = [features[:, step * per_row :][:, :width] for step in range(self._committee.memory)]
        if self.belief is not None:
            steps = [self.belief.shown(step) for step in steps]
        return steps[0][:, None] if len(steps) == 1 else np.stack(steps, axis=1)

    def _check_bars(self, market: Market) -> None:
        own = self.training.bar_size
        if not 0.8 < market.bar_size / own < 1.25:
            raise AgentError(
                f"the agent trained on bars of {clock.show_duration(own)}, but {market.name} has "
                f"bars of {clock.show_duration(market.bar_size)}: resample with timeframe "
                "(--timeframe)"
            )
        for feature in self.relied_on:
            source = SHAPE_SOURCES.get(feature.rstrip("_0123456789"))  # its averages need it too
            if source and not market.has(source):
                raise AgentError(
                    f"the agent's edge needs a {source} column: {market.name} has none"
                )

    def _check_related(self, market: Market) -> None:
        names = self.settings.observer(market).names
        if names != self.observation_names:
            differing = sorted(set(names) ^ set(self.observation_names)) or "another order"
            raise AgentError(
                f"the agent's features differ from this market's ({differing}): give it the same "
                "related series"
            )
        lag = self.training.related_lag
        if market.related.shape[1] and market.related_lag != lag:
            advice = f"set related_lag (--related-lag) to {lag}"
            if lag is None:
                advice = "leave related_lag (--related-lag) out"
            raise AgentError(f"the agent saw its related series with another lag: {advice}")

    @cached_property
    def _committee(self) -> Committee:
        levels = 0 if self.belief is None else LEVELS
        return Committee(self.networks(), self._network_layout, self.settings.actions, levels)

    @cached_property
    def _layouts(self) -> list[Layout]:
        """That of `make_env`, which shows all the bars that it reads, and that of its settings."""
        own = Layout(self.observation_names, self.settings.window, self.settings.flatten)
        return [own.widened(self.rows_observed), own]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_committee"}

    def __repr__(self) -> str:
        span = self.training
        dates = f"{clock.show(span.first)} to {clock.show(span.last)}"
        return f"{self.algo} agent trained on {span.market}, {dates}; {self.finding}"


def load(path: str | os.PathLike[str], custom: Mapping[str, object] | None = None) -> Agent:
    """Read an agent from any release. No code in the file is run.

    Args:
        path: A file from `Agent.save` or `goldenv train`.
        custom: Your own features and network classes that it uses, by name.

    Returns:
        The agent.

    Example:
        >>> goldenv.agents.train(goldenv.simulate.random_walk(300), steps=1).save("gold.agent")
        >>> goldenv.agents.load("gold.agent").algo
        'ppo'
    """
    return Agent(**vars(storage.read(path, custom or {})))


def ensemble(agents: Sequence[Agent]) -> Agent:
    """Join several seeds into one agent, which averages their probabilities, votes or targets.

    Args:
        agents: Trained with the same algorithm, network, settings and bars.

    Returns:
        An agent with all of their networks.

    Example:
        >>> market = goldenv.simulate.random_walk(300)
        >>> seeds = [goldenv.agents.train(market, seed=seed, steps=1) for seed in (0, 1)]
        >>> goldenv.agents.ensemble(seeds).seeds
        [0, 1]
    """
    if len({_kind(agent) for agent in agents}) != 1:
        raise AgentError("an ensemble needs agents of one algorithm, network, settings and span")
    return replace(agents[0], members=tuple(member for agent in agents for member in agent.members))


def _kind(agent: Agent) -> tuple[object, ...]:
    # By name, since a function that comes back from a worker is a copy.
    described = json.dumps(
        [agent.settings.to_plain(), vars(agent.blueprint)], default=name_of, sort_keys=True
    )
    return agent.algo, agent.observation_names, agent.training, agent.belief is None, described
