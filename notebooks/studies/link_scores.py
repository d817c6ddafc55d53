"""How the measured link's study scores a model, for its notebook and its rebuild script alike."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hybridlab.arrays import Array
from hybridlab.rigs.dampers.devices import FittedLaw
from hybridlab.simulation.substructure import Bounds
from hybridlab.twins.network import Network
from hybridlab.twins.twin import Twin
from link_training import AdjustableLaw, Trial, side_by_side

# A model gives the force for a deformation while it watches a test, on that test's clock.
Model = Callable[[Array, Trial], Array]


def watching(twin: Network | Twin) -> Model:
    """A network or a twin as a model. It gets the watched test, and never the setting."""
    return lambda x, watched: twin.force(x, watched.test.dt, watched.test).values


def told(fitted: AdjustableLaw) -> Model:
    """The law, when it is told the watched test's setting."""
    return lambda x, watched: fitted.force(x, watched.test.dt, watched.setting)


def twin_of(fitted: AdjustableLaw) -> Twin:
    """A twin whose candidates are the law at 21 settings. It is for the open loop: no bounds."""
    rows = map(fitted.values, np.linspace(*fitted.span, 21))
    values = (dict(zip(fitted.law.parameters, row, strict=True)) for row in rows)
    return Twin([FittedLaw(fitted.law, each, Bounds(0, 0)) for each in values])


def predicted(model: Model, watched: Trial, own: Trial, lead: float = 0.0) -> Array:
    """The model's force in `own`, smoothed as it was measured. `watched` starts `lead` s early."""
    watched, x, first = side_by_side(watched, own, lead)
    return own.smoothed(model(x, watched)[first:])


def by_halves(model: Model, watched: Trial, own: Trial) -> Array:
    """The force in each half of `own`, from rest, while the other half of `watched` is watched."""

    def halves(trial: Trial) -> list[Trial]:
        x, force = (np.array_split(v, 2) for v in (trial.test.deformation, trial.test.force))
        return [trial.with_histories(*half, trial.test.dt) for half in zip(x, force, strict=True)]

    pairs = zip(halves(watched)[::-1], halves(own), strict=True)
    return np.concatenate([predicted(model, *pair) for pair in pairs])


def mismatched(trials: Sequence[Trial], trial: Trial) -> Trial:
    """The same motion at a wrong setting, half way round the list of those tested."""
    alike = sorted((t for t in trials if t.motion == trial.motion), key=lambda t: t.setting)
    return alike[[t.setting for t in alike].index(trial.setting) - len(alike) // 2]


def left_out_pairs(trials: Sequence[Trial], fold: Sequence[str]) -> Iterator[tuple[Trial, Trial]]:
    """(watched, own) for each test of the fold: it watches the other motion at its setting."""
    left_out = {(t.motion, t.setting): t for t in trials if t.motion in fold}
    for (motion, setting), own in left_out.items():
        yield left_out[fold[1 - fold.index(motion)], setting], own
