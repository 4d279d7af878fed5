"""Plain networks as arrays, so that one compiled loop can decide bar after bar.

A decision depends on the position, which depends on the decision before. So bars cannot be
batched, and a call into torch for each would take a hundred times as long as the sums do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.sac.policies import SACPolicy
from stable_baselines3.td3.policies import TD3Policy

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled, reordered
from goldenv.engine.actions import target_of
from goldenv.engine.masks import fill_masks
from goldenv.engine.observing import observe
from goldenv.engine.playing import decide
from goldenv.engine.records import RUINED, Books, Log, Sight

LINEAR, RELU, TANH, SOFTMAX, CLIP, VOTE = range(6)
"""What follows a layer's sums. Each of the last three ends a network, and gives its opinion."""
_ACTIVATIONS = {torch.nn.ReLU: RELU, torch.nn.Tanh: TANH}
MASKED = -1e30
"""The logit of an action that is not allowed. It is finite, since the sums may be reordered."""
LAYER = np.dtype([(name, np.int64) for name in ("start", "inputs", "outputs", "activation")])


class DenseNetworks(NamedTuple):
    """Several networks, one after another."""

    layers: Array
    """A `LAYER` for each, which says where its numbers start."""
    numbers: Floats
    """For each output of each layer, its weights and then its bias."""


class Decoding(NamedTuple):
    """How opinions become a target."""

    menu: Floats
    largest_target: float
    levels: int
    """A continuous action is rounded to so many levels on each side; 0 for no rounding."""


def as_dense(networks: Sequence[BasePolicy]) -> DenseNetworks | None:
    """The networks as arrays; None if any has a memory, rows of bars or an unusual layer."""
    layers = []
    numbers = [np.empty(0)]
    for network in networks:
        modules = _modules(network)
        if modules is None or len(network.observation_space.shape or ()) != 1:
            return None
        for module in modules:
            if isinstance(module, torch.nn.Linear):
                start = sum(map(len, numbers))
                layers.append([start, module.in_features, module.out_features, LINEAR])
                numbers.append(
                    torch.column_stack((module.weight, module.bias)).detach().numpy().ravel()
                )
            elif isinstance(module, int):  # an ending, which has no numbers of its own
                layers.append([0, 0, layers[-1][2], module])
            else:
                layers[-1][3] = _ACTIVATIONS[type(module)]
    return DenseNetworks(np.array(list(map(tuple, layers)), LAYER), np.concatenate(numbers))


def _modules(network: BasePolicy) -> list[torch.nn.Module | int] | None:
    """What an observation passes through, if stable-baselines3's own code would do just that."""
    modules: list[torch.nn.Module]
    if type(network) is MaskableActorCriticPolicy or (
        type(network) is ActorCriticPolicy and not network.squash_output
    ):
        extractor = network.pi_features_extractor
        modules = [*network.mlp_extractor.policy_net, network.action_net]
    elif type(network) is DQNPolicy:
        extractor = network.q_net.features_extractor
        modules = [*network.q_net.q_net]
    elif type(network) is TD3Policy:
        extractor = network.actor.features_extractor
        modules = [*network.actor.mu]
    elif type(network) is SACPolicy and not network.actor.use_sde:
        extractor = network.actor.features_extractor
        modules = [*network.actor.latent_pi, network.actor.mu, torch.nn.Tanh()]
    else:
        return None
    kinds = {type(module) for module in modules}
    if type(extractor) is not FlattenExtractor or kinds - {torch.nn.Linear, *_ACTIVATIONS}:
        return None
    if isinstance(network, DQNPolicy):
        return [*modules, VOTE]
    return [*modules, CLIP if network.action_space.shape else SOFTMAX]


@reordered
def _add_opinions(
    networks: DenseNetworks, observation: Array, masks: Array | None, work: Floats, total: Floats
) -> int:
    """Sum the networks' opinions into `total`, using two rows of `work`. Returns their number."""
    total[:] = 0
    count = 0
    now = 0
    is_first = True
    for layer in networks.layers:
        if is_first:
            for index in range(len(observation)):
                work[now, index] = observation[index]
        values = work[now, : layer["outputs"]]
        is_first = layer["activation"] >= SOFTMAX
        count += is_first
        if layer["activation"] == CLIP:
            total[0] += min(max(values[0], -1.0), 1.0)
        elif layer["activation"] == VOTE:
            total[values.argmax()] += 1
        elif layer["activation"] == SOFTMAX:
            if masks is not None:
                for action in range(len(values)):
                    values[action] = values[action] if masks[0, action] else MASKED
            values -= values.max()
            np.exp(values, values)
            values /= values.sum()
            total += values
        else:
            inputs = work[now]
            for output in range(layer["outputs"]):
                weights = networks.numbers[layer["start"] + output * (layer["inputs"] + 1) :]
                value = weights[layer["inputs"]]
                for index in range(layer["inputs"]):
                    value += weights[index] * inputs[index]
                if layer["activation"] == RELU:
                    value = max(value, 0.0)
                elif layer["activation"] == TANH:
                    value = np.tanh(value)
                work[1 - now, output] = value
            now = 1 - now
    return count


@compiled
def agreed_action(total: Floats, count: int, decoding: Decoding) -> float:
    """The action that the summed opinions of `count` networks ask for."""
    if len(decoding.menu):
        return float(total.argmax())
    action = total[0] / count
    if decoding.levels:  # adding 0.0 turns -0.0 into 0.0
        action = np.rint(action * decoding.levels) / decoding.levels + 0.0
    return float(action)


@compiled
def agreed_actions(totals: Floats, count: int, decoding: Decoding) -> Floats:
    """`agreed_action` of each row."""
    return np.array([agreed_action(total, count, decoding) for total in totals])


@compiled
def drive(
    books: Books,
    log: Log,
    features: Array,
    account_only: Sight,
    rows: tuple[int, int],
    networks: DenseNetworks,
    decoding: Decoding,
    masks: Array | None,
) -> None:
    """Decide a range of rows. `features` starts at the first of them.

    `masks` is room for the account's action masks, or None for networks that take none.
    """
    width = features.shape[1]
    observation = np.empty(width + 1 + len(account_only.states), np.float32)
    work = np.empty((2, max(len(observation), networks.layers["outputs"].max())))
    total = np.empty(max(len(decoding.menu), 1))
    for row in range(rows[0], rows[1]):
        if books.accounts[0].status == RUINED:
            return
        observation[:width] = features[row - rows[0]]
        observe(books, account_only, 0, observation[width:])
        if masks is not None:
            fill_masks(books, decoding.menu, masks)
        count = _add_opinions(networks, observation, masks, work, total)
        action = agreed_action(total, count, decoding)
        decide(books, log, row, target_of(action, decoding.menu, decoding.largest_target))
