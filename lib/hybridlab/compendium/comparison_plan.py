"""Which runs a comparison takes. What cannot be run is refused here, before any starts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

from hybridlab.compendium.notebooks import Notebook, parse, short_name
from hybridlab.errors import InputError, check_count

MOST_RUNS, MOST_CASES = 500, 50  # a case is a set of values, with a picture of each figure


class Run(NamedTuple):
    """A notebook at one place: the index of its value, for each parameter that it varies."""

    notebook: Notebook
    place: dict[str, int]
    values: dict[str, Any]
    changed: dict[str, Any]  # all that differs from its defaults
    shown: tuple[str, ...]  # the figures to draw


@dataclass(frozen=True)
class Plan:
    notebooks: Sequence[Notebook]
    varied: Mapping[str, Sequence[str]]  # each value as it was typed
    fixed: Mapping[str, str]
    seeds: int
    figures: frozenset[str]  # those that were asked for by name, such as "buckling/fig06"
    records: str
    left_out: Sequence[str]  # the notebooks in which nothing would vary

    @classmethod
    def of(
        cls,
        notebooks: Sequence[Notebook],
        names: Sequence[str],
        varied: Mapping[str, Sequence[str]],
        fixed: Mapping[str, str],
        seeds: int | None,
        records: str = "bundled",
    ) -> Self:
        """`notebooks` are those that the `names` select, and have the parameters among them."""
        seeds = 1 if seeds is None else check_count("seeds", seeds)
        if both := varied.keys() & fixed.keys():
            raise InputError(f"the parameter {both.pop()} is both set and varied")
        if len(varied) > 2:
            raise InputError(f"vary one parameter, or two for a grid, not {', '.join(varied)}")
        if seeds > 1 and "seed" in varied:
            raise InputError("give a number of seeds, or vary the seed, not both")
        if seeds > 1 and not any(map(_has_seed, notebooks)):
            having = ", ".join(notebook.name for notebook in notebooks)
            raise InputError(f"there is no parameter seed in {having}: leave out the seeds")
        if not varied and seeds == 1:
            raise InputError("there is nothing to compare: give several values, or several seeds")
        chosen = [
            notebook
            for notebook in notebooks
            if varied.keys() & notebook.defaults.keys() or (not varied and _has_seed(notebook))
        ]
        cases = math.prod(map(len, varied.values()))
        if cases > MOST_CASES or cases * seeds * len(chosen) > MOST_RUNS:
            raise InputError(
                f"that is {cases * seeds * len(chosen):,} runs, at {cases:,} sets of values; "
                f"a comparison takes at most {MOST_RUNS} and {MOST_CASES}"
            )
        others = [notebook.name for notebook in notebooks if notebook not in chosen]
        plan = cls(chosen, varied, fixed, seeds, frozenset(map(short_name, names)), records, others)
        for notebook in chosen:
            notebook.edition(records, {*varied, *fixed})
            for name, values in plan.axes(notebook).items():
                if not values or any(values.count(value) > 1 for value in values):
                    raise InputError(f"{name} needs a list of different values, not {values}")
        return plan

    def axes(self, notebook: Notebook) -> dict[str, list[Any]]:
        """The values of each varied parameter that the notebook has, and last its seeds."""
        axes = {
            name: [parse(name, text, notebook.defaults[name]) for text in texts]
            for name, texts in self.varied.items()
            if name in notebook.defaults
        }
        if _has_seed(notebook) and "seed" not in axes:
            own = notebook.defaults | notebook.changes(self.fixed)
            axes["seed"] = [own["seed"] + self._stride() * i for i in range(self.seeds)]
        return axes

    def _stride(self) -> int:
        """A notebook that takes a mean over `seeds` of its own must not use one in two runs."""
        typed = [{"seeds": text} for text in self.varied.get("seeds", ())] or [dict(self.fixed)]
        counts = [(n.defaults | n.changes(t)).get("seeds") for n in self.notebooks for t in typed]
        return max([1, *(count for count in counts if isinstance(count, int))])

    def runs(self) -> Iterator[Run]:
        """Figures are drawn for the first seed: those that were named, or else all."""
        for notebook in self.notebooks:
            axes, fixed = self.axes(notebook), notebook.changes(self.fixed)
            named = sorted(self.figures.intersection(notebook.outputs))
            figures = tuple(name.partition("/")[2] for name in named) or ("*",)
            for indices in product(*(range(len(values)) for values in axes.values())):
                place = dict(zip(axes, indices, strict=True))
                values = {name: axes[name][i] for name, i in place.items()}
                changed = {k: v for k, v in (fixed | values).items() if v != notebook.defaults[k]}
                first = "seed" in self.varied or not place.get("seed")
                yield Run(notebook, place, values, changed, figures if first else ())


def _has_seed(notebook: Notebook) -> bool:
    return type(notebook.defaults.get("seed")) is int
