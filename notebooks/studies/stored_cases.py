"""A study's many runs: stored where it has them, and run here where it has not."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from hybridlab.files import atomic_write, bundled

# A case is a named tuple of all that decides one run. The run gives a table with a named index.
Run = Callable[[Any], pd.DataFrame]


def results(file: str, cases: Sequence[Any], run: Run) -> pd.DataFrame:
    """The runs' tables in one, indexed by the fields of a case and then as each table is.

    The first stored case is run again. If the code no longer gives its result, all are.
    """
    cases, fields = list(dict.fromkeys(cases)), list(cases[0]._fields)
    stored = pd.read_csv(bundled("data", file), keep_default_na=False, na_values=[""])
    rows = dict(iter(stored.groupby(fields)))
    kept = [case for case in cases if case in rows]
    first = (kept or cases)[0]
    fresh = run(first)
    tables = {case: rows[case].set_index(fresh.index.names)[fresh.columns] for case in kept}
    if kept and not np.allclose(tables[first], fresh, rtol=0.01, atol=1e-4):
        print(f"The code gives other results than data/{file} holds, so every case is run.")
        tables = {}
    elif kept:
        print(f"{len(kept)} of {len(cases)} cases are stored. One is run again here, and agrees.")
    tables.setdefault(first, fresh)
    missing = [case for case in cases if case not in tables]
    tables |= {case: run(case) for case in tqdm(missing, unit="case", disable=not missing)}
    return _joined({case: tables[case] for case in cases})


def rebuild(path: Path, cases: Iterable[Any], run: Run) -> None:
    """Run every case, and replace the stored file."""
    tables = {case: run(case) for case in tqdm(dict.fromkeys(cases), unit="case")}
    with atomic_write(path) as draft:
        _joined(tables).to_csv(draft, float_format="%.7g", lineterminator="\n")


def _joined(tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=next(iter(tables))._fields)
