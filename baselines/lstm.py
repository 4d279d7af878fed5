"""A small recurrent network. Torch is imported when one is fitted."""

import copy
from typing import TYPE_CHECKING

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Params
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.validation import Count, Positive, Whole, checked

if TYPE_CHECKING:
    from torch import Tensor

BATCH_SIZE = 128
PATIENCE = 6
"""Training ends after this many epochs without a better one."""


class LSTM(Recursive):
    """One LSTM layer that reads the last `lookback` values and predicts the next.

    A wandering series is modelled by its changes. Training starts from the mean forecast, and
    keeps the epoch that does best on the last fifth of the values, so noise teaches it little.

    Args:
        lookback: How many values it reads for each forecast.
        hidden: The number of units.
        epochs: The most passes through the values.
        learning_rate: Adam's.
        seed: For the first weights and the order of the batches.

    Example:
        >>> model = goldenv.baselines.LSTM(lookback=5, hidden=4, epochs=2)
        >>> model.fit(np.sin(np.arange(60))).forecast(3).shape
        (3,)
    """

    on_returns = True

    @checked
    def __init__(
        self,
        lookback: Count = 20,
        hidden: Count = 16,
        *,
        epochs: Count = 40,
        learning_rate: Positive = 0.01,
        seed: Whole = 0,
    ) -> None:
        self.lookback = lookback
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.seed = seed
        self.min_values = lookback + 20

    def _estimate(self, sample: Sample) -> Floats:
        import torch

        values = sample.values
        wanders = np.diff(values).var() < values.var() / 10
        self._order = 1 if wanders else 0  # of differencing
        series = np.diff(values, self._order)
        self._mean = series.mean()
        self._scale = series.std() or 1.0
        standard = torch.tensor((series - self._mean) / self._scale, dtype=torch.float32)
        windows = standard.unfold(dimension=0, size=self.lookback + 1, step=1)
        training, validation = windows.tensor_split([len(windows) * 4 // 5])
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            recurrent = torch.nn.LSTM(1, self.hidden, batch_first=True)
            head = torch.nn.Linear(self.hidden, 1)
            for parameter in head.parameters():
                torch.nn.init.zeros_(parameter)
            self._network = torch.nn.ModuleList((recurrent, head))
            self._train(training, validation)
        self._network.double()  # single precision would round differently in each batch size
        return np.full(self.lookback + self._order, np.nan)

    def _train(self, training: "Tensor", validation: "Tensor") -> None:
        import torch

        optimiser = torch.optim.Adam(self._network.parameters(), self.learning_rate)
        best = copy.deepcopy(self._network)
        least = self._loss(validation).item()
        self._epoch = 0
        for epoch in range(1, self.epochs + 1):
            shuffled = training[torch.randperm(len(training))]
            for batch in torch.split(shuffled, BATCH_SIZE):
                optimiser.zero_grad()
                torch.autograd.backward(self._loss(batch))
                optimiser.step()
            loss = self._loss(validation).item()
            if loss < least:
                best = copy.deepcopy(self._network)
                least = loss
                self._epoch = epoch
            elif epoch - self._epoch >= PATIENCE:
                break
        self._network = best

    def _loss(self, windows: "Tensor") -> "Tensor":
        """The mean squared error of predicting each window's last value from the others."""
        errors = self._predict(windows[:, :-1]) - windows[:, -1]
        return errors.square().mean()

    def _predict(self, windows: "Tensor") -> "Tensor":
        recurrent, head = self._network
        outputs, _memory = recurrent(windows[..., None])
        predictions: Tensor = head(outputs[:, -1])
        return predictions[:, 0]

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return last_values(state, sample.values)

    def _project(self, states: Floats, h: int) -> Floats:
        import torch

        series = np.diff(states, self._order)
        windows = torch.tensor((series - self._mean) / self._scale)
        with torch.no_grad():
            for _ in range(h):
                following = self._predict(windows[:, -self.lookback :])
                windows = torch.column_stack((windows, following))
        paths = windows[:, -h:].numpy() * self._scale + self._mean
        if self._order:
            paths = states[:, -1:] + paths.cumsum(axis=1)
        return np.asarray(paths)

    def _params(self) -> Params:
        return {"lookback": self.lookback, "hidden": self.hidden, "best_epoch": self._epoch}
