"""One run of a notebook, and the variables that tell its Report what is wanted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybridlab.compendium.notebooks import Notebook
from hybridlab.files import READS_VARIABLE

OUT_VARIABLE = "HYBRIDLAB_OUT"  # where to save
CHANGED_VARIABLE = "HYBRIDLAB_CHANGED"  # the parameters that the runner has set
STYLE_VARIABLE = "HYBRIDLAB_STYLE"  # a user's Matplotlib style
SHOWN_VARIABLE = "HYBRIDLAB_SHOWN"  # only in a comparison: the figures that it shows, or *
SHARED_VARIABLE = "HYBRIDLAB_SHARED"  # a folder for the results that its runs have in common


@dataclass(frozen=True)
class Job:
    """A run whose Report saves into `out`.

    In a comparison, `shown` names the figures to hand over, and no other picture is drawn. A job
    that is `only_a_check` ends once the notebook has called `check_parameters`.
    """

    notebook: Notebook
    parameters: dict[str, Any]
    out: Path
    style: Path | None = None
    shown: tuple[str, ...] | None = None
    only_a_check: bool = False

    def file(self, suffix: str) -> Path:
        """The executed `.ipynb`, the Report's `.json`, a failure's `.cause`, and so on."""
        return self.out / f"{self.notebook.name}{suffix}"

    def environment(self) -> dict[str, str]:
        told = {
            OUT_VARIABLE: str(self.out),
            CHANGED_VARIABLE: " ".join(self.parameters),
            STYLE_VARIABLE: str(self.style or ""),
            READS_VARIABLE: str(self.file(".reads")),
        }
        if self.shown is not None:
            told[SHOWN_VARIABLE] = " ".join(self.shown)
            told[SHARED_VARIABLE] = str(self.out.with_name("shared"))
        return told
