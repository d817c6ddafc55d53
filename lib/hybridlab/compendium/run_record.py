"""The record that each notebook leaves beside its results: what they are, and what made them."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hybridlab.compendium.job import Job
from hybridlab.compendium.notebooks import is_json, path_in, texts
from hybridlab.files import bundled
from hybridlab.laboratory.external import data_folder, manifest
from hybridlab.laboratory.files import sha256
from hybridlab.stored import VERSIONS, check_version

FORMAT = {"format": "hybridlab run record", "version": VERSIONS["run record"]}
PACKAGES = ("hybridlab", "numpy", "scipy", "scikit-learn", "numba", "jax", "matplotlib", "xarray")


def describe(job: Job, changed: dict[str, Any]) -> dict[str, Any]:
    """The versions, parameters, seeds and inputs of a run that is about to start."""
    notebook = job.notebook
    parameters = notebook.defaults | job.parameters
    sources = (*notebook.needs, *(["records"] if parameters.get("records") == "paper" else []))
    files = {e.file: data_folder() / e.file for e in manifest() if e.source in sources}
    files |= notebook.modules() | ({job.style.name: job.style} if job.style else {})
    for key, value in parameters.items():
        folder = Path() if key in changed else notebook.workplace
        files |= {name: folder / os.path.expanduser(name) for name in map(path_in, texts(value))}
    return FORMAT | {
        "notebook": notebook.name,
        **({"own_copy": notebook.path.name} if notebook.own else {}),
        **({"style": job.style.name} if job.style else {}),
        "parameters": {k: v if is_json(v) else repr(v) for k, v in parameters.items()},
        "changed": changed,
        "versions": _versions(),
        "sha256": {"code": hashlib.sha256(notebook.code.encode()).hexdigest()} | _checksums(files),
    }


def complete(path: Path, description: dict[str, Any], read: Iterable[str]) -> dict[str, Any]:
    """Put the description before the captions and scores that the notebook's Report wrote.

    `read` names the bundled files that the run asked for, such as `"data/network.json"`.
    """
    record = description | json.loads(path.read_bytes())
    record["sha256"] |= _checksums({name: bundled(name) for name in sorted(set(read))})
    text = json.dumps(record, indent=1, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
    return record


def read_records(folder: Path) -> list[dict[str, Any]]:
    found = []
    for path in sorted(folder.glob("*.json")):
        try:
            record = json.loads(path.read_bytes())
        except (OSError, ValueError):  # some other file of the user's
            continue
        if isinstance(record, dict) and record.get("format") == FORMAT["format"]:
            check_version(path, "run record", record.get("version"))
            found.append(record)
    return found


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def _checksums(files: dict[str, Path]) -> dict[str, str]:
    """Of those that can be read. If another is needed, the notebook will say so."""
    return {
        name: sha256(path)
        for name, path in files.items()
        if os.path.isfile(path) and os.access(path, os.R_OK)
    }
