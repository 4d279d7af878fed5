"""Networks that decide together, by the mean of their action probabilities, votes or targets."""

from collections.abc import Sequence

import numpy as np
from stable_baselines3.common.policies import BasePolicy

from goldenv.agents import dense
from goldenv.agents.networks import memory_of, opinions
from goldenv.arrays import Array, Floats
from goldenv.backtesting.run import Run
from goldenv.engine.actions import Actions
from goldenv.engine.records import Sight
from goldenv.engine.state import LIMIT

BATCH = 4096


class Committee:
    """It is shown, for each bar, the features of each of the last `memory` decisions."""

    def __init__(self, networks: Sequence[BasePolicy], actions: Actions, levels: int) -> None:
        self._networks = networks
        self._actions = actions
        self._decoding = dense.Decoding(actions.menu, actions.largest_target, levels)
        self._dense = dense.as_dense(networks)
        self.memory = max(map(memory_of, networks))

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
                run.books, run.log, latest, account_only, (first, end), self._dense, self._decoding
            )
            run.row = end
        elif self._actions.continuous or len(states):

            def decide(view: object) -> float:
                account = run.observe(account_only)
                return float(
                    self.targets(features[run.account["row"] - first, None], account[None])[0]
                )

            run.ask(decide, end)
        else:  # the position is all the state there is, so every case can be decided in a batch
            positions = np.union1d(self._actions.menu, [0.0, run.account["position"]])
            for start in range(0, len(features), BATCH):
                batch = features[start : start + BATCH]
                choices = [self.targets(batch, np.full((len(batch), 1), p)) for p in positions]
                run.look_up(np.column_stack(choices), positions)

    def targets(self, features: Array, accounts: Array) -> Floats:
        """The target for each row of features and of account state."""
        count, memory, width = features.shape
        observations = np.empty((count, memory, width + accounts.shape[1]), np.float32)
        observations[:, :, :width] = features
        observations[:, :, width:] = accounts[:, None].clip(-LIMIT, LIMIT)
        totals = np.sum([opinions(network, observations) for network in self._networks], axis=0)
        return dense.agreed_targets(totals, len(self._networks), self._decoding)
