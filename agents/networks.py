"""Using a trained policy network, apart from the algorithm that trained it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy

from goldenv.arrays import Array

MEMORY = 16
"""The bars that a recurrent network reads for each decision. It starts afresh each time, so its
answer does not depend on where a file or a backtest began."""
Weights = dict[str, Array]
_ACTOR_CRITICS = (ActorCriticPolicy, MaskableActorCriticPolicy)


@dataclass(frozen=True)
class Blueprint:
    """How to build a network that its weights fit."""

    policy_class: type[BasePolicy]
    arguments: dict[str, Any]

    def build(
        self, observations: spaces.Box, actions: spaces.Space[Any], weights: Weights
    ) -> BasePolicy:
        # Making an optimiser imports torch's compiler, which takes longer than a whole signal.
        arguments: dict[str, Any] = self.arguments | {"optimizer_class": lambda *_, **__: None}
        with torch.random.fork_rng(devices=[]):
            network = self.policy_class(observations, actions, lambda _: 0.0, **arguments)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        network.set_training_mode(False)
        return network


STAND_IN = Blueprint(
    ActorCriticPolicy, {"net_arch": {"pi": [1], "vf": []}, "activation_fn": torch.nn.ReLU}
)
"""The network that carries a rule over from an earlier format."""


def memory_of(network: BasePolicy) -> int:
    """The observations that a network reads for each decision."""
    return MEMORY if isinstance(network, RecurrentActorCriticPolicy) else 1


def weights_of(network: BasePolicy) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def takes_masks(network: BasePolicy) -> bool:
    return isinstance(network, MaskableActorCriticPolicy)


@torch.inference_mode()
def opinions(network: Any, observations: Array, masks: Array | None = None) -> Array:
    """A weight for each discrete action, or the one continuous action.

    `observations` has the shape (decisions, memory, ...), and `masks` (decisions, actions).
    """
    discrete = isinstance(network.action_space, spaces.Discrete)
    if isinstance(network, _ACTOR_CRITICS):
        output = network.action_net(_actor_latent(network, observations))
        output = output.tanh() if network.squash_output else output
        if masks is not None:
            output = output.masked_fill(~torch.from_numpy(masks), -torch.inf)
    else:
        # What stable-baselines3's guide to custom policies has every policy define.
        output = network._predict(torch.from_numpy(observations[:, -1]), deterministic=True)
        if discrete:
            return np.asarray(np.eye(network.action_space.n)[output.numpy()])
    return np.asarray((output.softmax(1) if discrete else output.clamp(-1, 1)).numpy(), dtype=float)


@torch.inference_mode()
def samples(network: Any, observations: Array, masks: Array | None) -> Array:
    """An action for each decision, drawn from the network's own distribution."""
    if isinstance(network.action_space, spaces.Discrete):
        weights = torch.from_numpy(opinions(network, observations, masks))
        return np.asarray(torch.multinomial(weights, 1)[:, 0].numpy())
    if isinstance(network, ActorCriticPolicy):
        drawn = network._get_action_dist_from_latent(_actor_latent(network, observations)).sample()
    else:
        drawn = network._predict(torch.from_numpy(observations[:, -1]), deterministic=False)
    return np.asarray(drawn.clamp(-1, 1).numpy())


def _actor_latent(network: Any, observations: Array) -> torch.Tensor:
    """What an actor-critic network's last layer is given."""
    inputs = torch.from_numpy(observations[:, -memory_of(network) :])
    features = network.pi_features_extractor(inputs.flatten(0, 1))
    if isinstance(network, RecurrentActorCriticPolicy):
        by_time = features.unflatten(0, inputs.shape[:2]).transpose(0, 1)
        outputs, _ = network.lstm_actor(by_time)
        features = outputs[-1]
    latent: torch.Tensor = network.mlp_extractor.forward_actor(features)
    return latent
