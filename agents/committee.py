"""Networks that decide together, by the mean of their action probabilities, votes or targets."""

from collections.abc import Sequence

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy

from goldenv.agents import dense
from goldenv.agents.networks import memory_of, opinions, samples, takes_masks
from goldenv.arrays import Array, Floats
from goldenv.backtesting.run import Run
from goldenv.engine.actions import Actions
from goldenv.engine.masks import action_masks
from goldenv.engine.records import Sight
from goldenv.engine.state import LIMIT
from goldenv.features.observer import Layout

BATCH = 4096


class Committee:
    """It is shown, for each bar, the features of each of the last `memory` decisions."""

    def __init__(
        self, networks: Sequence[BasePolicy], layout: Layout, actions: Actions, levels: int
    ) -> None:
        self._networks = networks
        self._layout = layout
        self._actions = actions
        self._decoding = dense.Decoding(actions.menu, actions.largest_target, levels)
        self._dense = dense.as_dense(networks)
        self.memory = max(map(memory_of, networks))
        self.takes_masks = all(map(takes_masks, networks))

    def drive(self, run: Run, end: int, features: Array, states: Array) -> None:
        """Decide the bars up to `end`, in the quickest way that these networks allow.

        `features` has the shape (bars, memory, columns). It starts at `run.row`.
        """
        first = run.row
        account_only = Sight(np.empty((len(run.market), 0), np.float32), states)
        if self._dense is not None:
            latest = np.ascontiguousarray(features[:, -1])
            latest.flags.writeable = False  # one kind of array, so one compilation
            dense.drive(
                books=run.books,
                log=run.log,
                features=latest,
                account_only=account_only,
                rows=(first, end),
                networks=self._dense,
                decoding=self._decoding,
                masks=self._masks(run),
            )
            run.row = end
        elif self._actions.continuous or len(states) or self.takes_masks:

            def decide(view: object) -> float:
                account = run.observe(account_only)
                latest = features[run.account["row"] - first, None]
                return float(self.targets(latest, account[None], self._masks(run))[0])

            run.ask(decide, end)
        else:  # the position is all the state there is, so every case can be decided in a batch
            positions = np.union1d(self._actions.menu, [0.0, run.account["position"]])
            for start in range(0, len(features), BATCH):
                batch = features[start : start + BATCH]
                choices = [self.targets(batch, np.full((len(batch), 1), p)) for p in positions]
                run.look_up(np.column_stack(choices), positions)

    def targets(self, features: Array, accounts: Array, masks: Array | None = None) -> Floats:
        """The target for each row of features and of account state."""
        return self._actions.targets(self.actions(features, accounts, masks), len(features))

    def actions(self, features: Array, accounts: Array, masks: Array | None) -> Floats:
        """The action that the networks agree on, for each row."""
        observations = self._observations(features, accounts)
        each = [opinions(network, observations, masks) for network in self._networks]
        return dense.agreed_actions(np.sum(each, axis=0), len(each), self._decoding)

    def sampled_actions(self, features: Array, accounts: Array, masks: Array | None) -> Array:
        """For each row, an action that one of the networks has drawn."""
        observations = self._observations(features, accounts)
        each = np.array([samples(network, observations, masks) for network in self._networks])
        chosen = torch.randint(len(each), (len(features),)).numpy()
        return np.asarray(each[chosen, np.arange(len(features))])

    def _masks(self, run: Run) -> Array | None:
        return action_masks(run.books, self._actions) if self.takes_masks else None

    def _observations(self, features: Array, accounts: Array) -> Array:
        count, memory, width = features.shape
        flat = np.empty((count, memory, width + accounts.shape[1]), np.float32)
        flat[:, :, :width] = features
        flat[:, :, width:] = accounts[:, None].clip(-LIMIT, LIMIT)
        return self._layout.arrange(flat)
