"""How the measured link's study scores a model, for its notebook and its rebuild script alike."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hybridlab.arrays import Array
from hybridlab.twins.network import Network
from link_training import AdjustableLaw, Trial, side_by_side

# A model gives the force for a deformation while it watches a test, on that test's clock.
Model = Callable[[Array, Trial], Array]


def watching(network: Network) -> Model:
    """The network as a model. It gets the watched force and deformation, and never the setting."""
    return lambda x, watched: network.force(x, watched.test.dt, watched.test).values


def told(fitted: AdjustableLaw) -> Model:
    """The law, when it is told the watched test's setting."""
    return lambda x, watched: fitted.force(x, watched.test.dt, watched.setting)


def tracking(fitted: AdjustableLaw, levels: int = 21) -> Model:
    """The law, at the setting that best explains the watched force so far: running least squares.

    Until the watched device moves, a faint prior holds the setting in the middle.
    """
    settings = np.linspace(*fitted.span, levels)
    values = np.array([fitted.values(setting) for setting in settings])
    slips = np.array([fitted.force(np.linspace(0, 0.05, 200), 0.005, s)[-1] for s in settings])
    prior = 0.01 * (slips - slips[levels // 2]) ** 2  # as if seen for 10 ms, in steady slip

    def model(x: Array, watched: Trial) -> Array:
        test = watched.test
        forces = [watched.smoothed(fitted.force(test.deformation, test.dt, s)) for s in settings]
        misfit = np.cumsum((forces - test.force) ** 2, axis=1) * test.dt + prior[:, None]
        return fitted.law.run(values[misfit.argmin(axis=0)], x, test.dt, fitted.law.rest, x[0])[0]

    return model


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
