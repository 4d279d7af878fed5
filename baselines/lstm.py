"""A small recurrent network. Torch is imported when one is fitted."""

import copy
from typing import Any

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.errors import check_count, check_number


class LSTM(Recursive):
    """One LSTM layer that reads the last `lookback` values and predicts the next.

    A wandering series is modelled by its changes. Training starts from the mean forecast, and
    keeps the epoch that does best on the last fifth of the values, so noise teaches it little.
    """

    on_returns = True

    def __init__(
        self,
        lookback: int = 20,
        hidden: int = 16,
        *,
        epochs: int = 40,
        learning_rate: float = 0.01,
        seed: int = 0,
    ) -> None:
        for name, count in (("lookback", lookback), ("hidden", hidden), ("epochs", epochs)):
            check_count(name, count)
        check_count("seed", seed, 0)
        check_number("learning_rate", learning_rate, 0, above=True)
        self.lookback, self.hidden, self.epochs = lookback, hidden, epochs
        self.learning_rate, self.seed = learning_rate, seed
        self.min_values = lookback + 20

    def _estimate(self, sample: Sample) -> Floats:
        import torch

        values = sample.values
        self._order = int(np.diff(values).var() < values.var() / 10)
        series = np.diff(values, self._order)
        self._mean, self._scale = series.mean(), series.std() or 1.0
        standard = torch.tensor((series - self._mean) / self._scale, dtype=torch.float32)
        windows = standard.unfold(0, self.lookback + 1, 1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            layers = (
                torch.nn.LSTM(1, self.hidden, batch_first=True),
                torch.nn.Linear(self.hidden, 1),
            )
            self._network: Any = torch.nn.ModuleList(layers)
            for parameter in layers[1].parameters():
                torch.nn.init.zeros_(parameter)
            self._train(*windows.tensor_split([len(windows) * 4 // 5]))
        self._network.double()  # single precision would round differently in each batch size
        return np.full(self.lookback + self._order, np.nan)

    def _train(self, early: Any, late: Any) -> None:
        import torch

        def loss(windows: Any) -> Any:
            return (self._predict(windows[:, :-1]) - windows[:, -1]).square().mean()

        optimiser = torch.optim.Adam(self._network.parameters(), self.learning_rate)
        best, least, self._epoch = copy.deepcopy(self._network), loss(late).item(), 0
        for epoch in range(1, self.epochs + 1):
            for batch in early[torch.randperm(len(early))].split(128):
                optimiser.zero_grad()
                loss(batch).backward()
                optimiser.step()
            if (score := loss(late).item()) < least:
                best, least, self._epoch = copy.deepcopy(self._network), score, epoch
            elif epoch - self._epoch >= 6:
                break
        self._network = best

    def _predict(self, windows: Any) -> Any:
        recurrent, head = self._network
        return head(recurrent(windows[..., None])[0][:, -1])[:, 0]

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return last_values(state, sample.values)

    def _project(self, states: Floats, h: int) -> Floats:
        import torch

        windows = torch.tensor((np.diff(states, self._order) - self._mean) / self._scale)
        with torch.no_grad():
            for _ in range(h):
                windows = torch.column_stack((windows, self._predict(windows[:, -self.lookback :])))
        paths = windows[:, -h:].numpy() * self._scale + self._mean
        return np.asarray(states[:, -1:] + paths.cumsum(axis=1) if self._order else paths)

    def _params(self) -> dict[str, Any]:
        return {"lookback": self.lookback, "hidden": self.hidden, "best_epoch": self._epoch}
