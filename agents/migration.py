"""Bringing the files of earlier releases up to today's format."""

from typing import Any

import numpy as np

from goldenv.arrays import Array

CERTAIN = 1000.0
"""A logit that leaves no probability for another action."""


def from_format_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Edit a file's contents in place.

    In format 1, a seed that validation had not favoured held gold by a rule, and its network was
    never used. That rule becomes a network of its own, with the same decisions.
    """
    uses_rule = header.pop("fallback")
    header["belief"] = None
    for index, member in enumerate(header["members"]):
        member.pop("evidence")
        member["stand_in"] = uses_rule and not member.pop("skilled")
        member.pop("skilled", None)
        if member["stand_in"]:
            for name in [name for name in arrays if name.startswith(f"{index}/")]:
                del arrays[name]
            weights = _holding_network(header["settings"], header["observation_names"])
            arrays |= {f"{index}/{name}": array for name, array in weights.items()}


def _holding_network(settings: dict[str, Any], names: list[str]) -> dict[str, Array]:
    """Weights for `networks.STAND_IN` that hold gold, and ask for flat once after a stop.

    Its one hidden unit is 1 when a stop has barred the side that it holds.
    """
    if settings["positions"] == "continuous":
        holding = 1.0
        usual = np.array([holding / (settings["max_leverage"] or 1)])
        when_barred = np.zeros(1)
    else:
        menu = np.array(settings["positions"])
        holding = menu[abs(menu - 1).argmin()]
        # The position nearest to flat; between two, the other side, which lifts the bar too.
        flat = min(menu, key=lambda position: (abs(position), position * holding))
        usual = CERTAIN * (menu == holding)
        when_barred = CERTAIN * (menu == flat)
    detector = np.zeros((1, len(names)))
    if "blocked_side" in names and settings["cooldown"] is None:
        detector[0, names.index("blocked_side")] = np.sign(holding)
    weights = {
        "mlp_extractor.policy_net.0.weight": detector,
        "mlp_extractor.policy_net.0.bias": np.zeros(1),
        "action_net.weight": (when_barred - usual)[:, None],
        "action_net.bias": usual,
        "value_net.weight": np.zeros((1, len(names))),
        "value_net.bias": np.zeros(1),
    }
    if settings["positions"] == "continuous":
        weights["log_std"] = np.zeros(1)
    return {name: array.astype(np.float32) for name, array in weights.items()}
