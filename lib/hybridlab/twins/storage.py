"""A network's file. Version 2 adds the watched channels, the law and the smoothing to version 1."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import stored_law
from hybridlab.mechanics.lugre import LuGre, check_lugre
from hybridlab.twins.architecture import LSTMS, Scales

if TYPE_CHECKING:
    from hybridlab.twins.network import Network


def to_content(network: "Network") -> dict[str, Any]:
    """The entries of the file."""
    content = {name: getattr(network, name) for name in ("kind", "tick", "capacity", "smooth")}
    content |= {"scales": network.scales._asdict(), "channels": network.channels}
    if network.law:
        content |= {"law": network.law.describe(), "baseline": network.baseline}
    else:
        content |= {name: getattr(network, name)._asdict() for name in ("friction", "baseline")}
    # Training is in single precision: its shortest decimals lose nothing.
    weights = {
        name: layer.astype(np.float32).astype(str).astype(float).tolist()
        for name, layer in network.weights.items()
    }
    return content | {"training": network.training, "weights": weights}


def from_content(content: dict[str, Any], law: Law | None) -> dict[str, Any]:
    """The fields of a `Network`, if it could have them."""
    with np.errstate(over="ignore"):
        weights = {
            name: np.array(content["weights"][name], dtype=np.float32).astype(float)
            for name in (*LSTMS, "dense")
        }
    if not all(np.isfinite(layer).all() for layer in weights.values()):
        raise InputError("its weights are not all finite")
    scales, channels = Scales(**content["scales"]), content.get("channels")
    for name, size in (scales._asdict() | (channels or {})).items():
        if name == "sigma1" or (name == "sigma0" and "law" in content):
            check_number(f"the scale of {name}", size, 0)
        else:
            check_positive(f"the scale of {name}", size)
    fields = {name: content[name] for name in ("kind", "tick", "capacity", "training")}
    fields |= {"weights": weights, "scales": scales, "channels": channels}
    fields |= {"smooth": content.get("smooth", False)}
    if "law" not in content:
        return fields | {n: check_lugre(LuGre(**content[n])) for n in ("friction", "baseline")}
    law = stored_law(content["law"], law)
    baseline = {n: check_number(n, content["baseline"][n], *b) for n, b in law.parameters.items()}
    return fields | {"law": law, "friction": None, "baseline": baseline}
