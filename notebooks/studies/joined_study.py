"""The long runs of `studies/joined`: campaigns of hybrid simulations, and what scores them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq
from scipy.stats import qmc

import hybridlab as hl
from hybridlab.arrays import Array
from hybridlab.files import bundled
from hybridlab.rigs.dampers.devices import ConstantLuGre
from hybridlab.units import KN

Experiment = Callable[..., dict[str, Any]]

# Until an interlock trips, both actuators move alike, so one dense sweep serves both. The ideal rig
# tests one device throughout, and the limited rig draws its device anew for each test.
RIGS = {"ideal": hl.Actuator(stroke=None, speed=None), "limited": hl.Actuator()}
DESIGNS = ("campaign", "space-filling", "bisection")
SECOND_DAMPERS = ("twin", "another twin", "network", "linked network", "constant LuGre", "none")
NETWORKS = {"network": "physics-based", "linked network": "linked"}
WEAK = 0.75  # the true slip force of a weak batch, over the nominal one that the models are told
STEP = 8 ** (1 / 32)  # between neighbouring intensities, in the dense sweep and in a search: 6.7 %


@dataclass(frozen=True)
class Study:
    """The notebook's parameters, which it explains. `data/joined-*.csv` are for these defaults."""

    record: str = "Kobe"
    drift_limit_percent: float = 2.0
    intensities: tuple[float, float] = (0.5, 5.0)
    capacities_kN: tuple[float, float] = (13.0, 23.0)
    arias_percent: float = 90.0
    tests: int = 25
    seeds: int = 10
    device_seeds: int = 3

    @property
    def box(self) -> dict[str, tuple[float, float]]:
        return {"intensity": self.intensities, "capacity_kN": self.capacities_kN}

    @property
    def capacities(self) -> Array:
        """The ends and the middle of their range (kN)."""
        return np.linspace(*self.capacities_kN, 3)

    @property
    def ground(self) -> xr.DataArray:
        """The strong part of the record, at the design level."""
        return _ground(self.record, self.arias_percent)

    def outcome(
        self,
        intensity: float,
        capacity_kN: float,
        rig: str = "ideal",
        second: str = "network",
        seed: int = 0,
        strength: float = 1.0,
    ) -> dict[str, Any]:
        """One test as a campaign is told it: the logarithm of the peak drift (%), or its bound."""
        capacity = capacity_kN * KN
        batch: Any = hl.load_damper("emulator") if strength == 1 else hl.Condition(strength)
        device = batch.substructure(capacity, seed)
        dampers = [
            RIGS[rig].drive(device, hl.AdaptiveTimeSeries(), seed),
            _second_damper(second, capacity, device, batch, seed),
        ]
        bounds = _network("network").bounds  # the same for all, so that the integrator is too
        try:
            run = hl.shake_frame(intensity * self.ground, dampers, bounds=bounds)
        except hl.SimulationError as stop:
            if stop.stopped_by not in ("collapse", "interlock"):
                raise
            return {"at_least": log_drift(stop.history), "note": stop.stopped_by}
        return {"result": log_drift(run)}

    def drift(self, intensity: float, capacity_kN: float, **options: Any) -> float:
        """The peak drift (%) on the ideal rig. A collapse gives the drift that ends it."""
        outcome = self.outcome(intensity, capacity_kN, **options)
        collapse = 100 * hl.FrameDesign().collapse_drift
        return math.exp(outcome["result"]) if "result" in outcome else collapse

    def dense_sweep(self, **options: Any) -> pd.DataFrame:
        """The `drift` over the whole box. The options, here and below, are those of `sweep`."""
        low, high = self.intensities
        steps = np.arange(math.ceil(math.log(high / low, STEP) - 1e-9))
        grid = {
            "intensity": np.append(low * STEP**steps, high),
            "capacity_kN": np.linspace(*self.capacities_kN, 7),
        }
        return _table(self._drift_case, grid, options)

    def boundary(self, capacity_kN: float, guess: float, **options: Any) -> float:
        """The intensity, near `guess`, at which the drift passes the limit; NaN if none does."""

        @cache
        def excess(intensity: float) -> float:
            return self.drift(intensity, capacity_kN, **options) - self.drift_limit_percent

        (low, high), here = self.intensities, guess
        while True:
            there = min(max(here * STEP ** (1 if excess(here) < 0 else -1), low), high)
            if there == here:
                return math.nan
            if (excess(here) < 0) != (excess(there) < 0):
                return brentq(excess, here, there, rtol=1e-3)
            here = there

    def boundaries(self, dense: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """The boundary's `intensity` for each second damper and device.

        Sound devices are run at three capacities, and a `WEAK` batch at the middle one.
        """
        safe = dense[dense.drift < self.drift_limit_percent].groupby("capacity_kN").intensity
        last = safe.max().reindex(dense.capacity_kN.unique()).fillna(self.intensities[0])

        def case(capacity_kN: float, **settings: Any) -> dict[str, float]:
            guess = float(np.interp(capacity_kN, last.index, last))
            return {"intensity": self.boundary(capacity_kN, guess, **settings)}

        grid = {"second": SECOND_DAMPERS, "seed": range(self.device_seeds)}
        batches = {1.0: self.capacities, WEAK: self.capacities[1:2]}
        return pd.concat(
            _table(case, {"strength": [strength], **grid, "capacity_kN": capacities}, options)
            for strength, capacities in batches.items()
        )

    def campaign(self, seed: int, **settings: Any) -> hl.Campaign:
        """A campaign with no test yet, and the library's default settings."""
        return hl.Campaign(self.box, math.log(self.drift_limit_percent), "above", seed, **settings)

    def told(self) -> pd.DataFrame:
        """The tests of the first seed's campaign on each rig, and their outcomes."""
        rows: list[dict[str, Any]] = []
        for rig in RIGS:
            campaign = self.campaign(0)
            for test in range(self.tests):
                x = campaign.ask()
                outcome = self.outcome(**x, rig=rig, seed=device_seed(rig, 0, test))
                campaign.tell(x, **outcome)
                rows.append({"rig": rig, **x, **outcome})
        return pd.DataFrame(rows)

    def points(self) -> Array:
        """Where classifiers are scored: points of the box that are not a campaign's candidates."""
        unit = qmc.Sobol(2, rng=2021).random_base2(15)
        return qmc.scale(unit, *zip(*self.box.values(), strict=True))

    def truth(self, dense: pd.DataFrame) -> NDArray[np.bool_]:
        """Whether each of the `points` fails, by the dense sweep."""
        drift = dense.pivot(index="intensity", columns="capacity_kN", values="drift")
        between = RegularGridInterpolator((drift.index, drift.columns), drift.to_numpy())
        return between(self.points()) >= self.drift_limit_percent

    def bisect(self, experiment: Experiment) -> NDArray[np.bool_]:
        """Whether each of the `points` fails, by bisecting the intensity at three capacities.

        A stopped test counts as failed, since bisection has no use for a bound.
        """
        found = []
        for i, capacity_kN in enumerate(self.capacities):
            low, high = self.intensities
            for _ in range(i, self.tests, len(self.capacities)):
                middle = math.sqrt(low * high)
                result = experiment(intensity=middle, capacity_kN=capacity_kN).get("result")
                safe = result is not None and result < math.log(self.drift_limit_percent)
                low, high = (middle, high) if safe else (low, middle)
            found.append(math.sqrt(low * high))
        intensity, capacity_kN = self.points().T
        return intensity >= np.interp(capacity_kN, self.capacities, found)

    def scores(self, dense: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """The `misclassified` share (%) and the stops met, for each seed, rig and design."""
        points, truth = self.points(), self.truth(dense)
        outcome = cache(self.outcome)  # designs and seeds have tests in common

        def case(rig: str, seed: int, design: str) -> dict[str, float]:
            told: list[dict[str, Any]] = []

            def experiment(**x: float) -> dict[str, Any]:
                told.append(outcome(**x, rig=rig, seed=device_seed(rig, seed, len(told))))
                return told[-1]

            if design == "bisection":
                fails, held = self.bisect(experiment), math.nan
            else:
                settings = {} if design == "campaign" else {"initial": self.tests}
                campaign = self.campaign(seed, **settings)
                campaign.run(experiment, self.tests)
                classifier = campaign.classifier()
                fails, share = classifier.predict(points), classifier.failed_share(points)
                held = float(share.lower <= truth.mean() <= share.upper)
            notes, limit = [each.get("note") for each in told], math.log(self.drift_limit_percent)
            return {
                "misclassified": 100 * (fails != truth).mean(),
                "unsafe": 100 * (truth & ~fails).mean(),
                "band_holds": held,
                "tests": len(told),
                "collapses": notes.count("collapse"),
                "trips": notes.count("interlock"),
                "undecided": sum(each.get("at_least", limit) < limit for each in told),
            }

        grid = {"seed": range(self.seeds), "rig": list(RIGS), "design": DESIGNS}
        return _table(case, grid, options)

    def _drift_case(self, intensity: float, capacity_kN: float) -> dict[str, float]:
        return {"drift": self.drift(intensity, capacity_kN)}


def device_seed(rig: str, seed: int, test: int) -> int:
    """Draws the device of this test, in the campaign of this seed."""
    return 0 if rig == "ideal" else 1000 * (seed + 1) + test


def log_drift(run: xr.Dataset) -> float:
    """The logarithm of a run's peak storey drift in %."""
    return math.log(100 * np.abs(run["drift"].values).max())


def stored(name: str) -> pd.DataFrame:
    """The `"sweep"`, `"tests"`, `"boundaries"` or `"scores"` that `rebuild_joined.py` found."""
    return pd.read_csv(bundled("data", f"joined-{name}.csv"))


@cache
def _ground(record: str, arias_percent: float) -> xr.DataArray:
    ground = hl.ground_motion(hl.load_record(record))
    return ground[hl.arias_window(ground.values, 0.001, arias_percent / 100)]


@cache
def _network(kind: str) -> Any:
    return hl.load_network(NETWORKS[kind])


def _second_damper(kind: str, capacity: float, device: Any, batch: Any, seed: int) -> Any:
    if kind in NETWORKS:
        return hl.NetworkDamper(_network(kind), capacity, device)
    if kind == "constant LuGre":  # fitted to the tests that the network learnt from
        network = _network("network")
        return ConstantLuGre(network.baseline, network.capacity).substructure(capacity)
    if kind == "none":
        return hl.Springs(0.0)
    own = np.random.SeedSequence([seed, 1 + SECOND_DAMPERS.index(kind)])
    return batch.substructure(capacity, own)


def _table(
    case: Callable[..., Any], grid: Mapping[str, Sequence[Any] | Array], options: dict[str, Any]
) -> pd.DataFrame:
    """A sweep with a row for each case. None of them may fail."""
    result = hl.sweep(case, grid, **options)
    for failure in result["failure"].values[result["failed"]]:
        raise hl.SimulationError(f"a case failed, and not by a collapse or a trip: {failure}")
    return result.drop_vars(["failed", "failure"]).to_dataframe(list(grid)).reset_index()
