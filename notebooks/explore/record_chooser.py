"""The controls with which the earthquake explorer takes a bundled record, or a user's file."""

import hashlib
import html
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr

from hybridlab.errors import InputError
from hybridlab.experiments.records import catalogue
from hybridlab.files import atomic_write
from hybridlab.laboratory.records.reader import read_record

FOLDER = Path("uploads")
LARGEST_MB = 10  # Jupyter's websocket drops a longer message, and the button then waits for ever
LONGEST_STEP = 0.1  # s: a longer one cannot hold the frequencies at which a building responds
SHORTEST, LONGEST = 1.0, 360.0  # s of record; the longest takes a quarter of a million steps
UNITS, STEP, CHANNEL = "Units of your file", "Step of your file (s)", "Channel of your file"
ONE_SERIES = "One series, line after line"

# The reader speaks of its arguments. A student sees controls.
REWORDINGS = {
    r"; if it is right, pass dt too$": "",  # a step of seconds is never right here
    r"pass units.*": f"choose the “{UNITS}”",
    r"pass dt.*": f"enter the “{STEP}”",
    r"^(its acceleration is in .*), not .*": rf"\1, so set “{UNITS}” to match",
    r"not dt=.*": f"so set “{STEP}” back to 0",
}

# The kernel never hears of a file that is too large, so the browser has to refuse it. The button
# keeps its <input> out of the page, where it can be reached only as the button clicks it.
GUARD = """
window.hybridlabUploadGuard ??= event => {
  const button = event.target.closest(".explorer-upload");
  if (!button) return;
  const note = button.closest(".explorer-controls").querySelector(".explorer-upload-note");
  HTMLInputElement.prototype.click = function () {
    this.addEventListener("change", change => {
      note.hidden = [...this.files].every(file => file.size <= note.dataset.largest);
      if (!note.hidden) change.stopImmediatePropagation();
    }, {capture: true, once: true});
    HTMLElement.prototype.click.call(this);
  };
  setTimeout(() => delete HTMLInputElement.prototype.click);
};
document.addEventListener("click", window.hybridlabUploadGuard, true);
"""
# A widget's <script> never runs, but the handler of an image that fails to load does.
TOO_LARGE = (
    f'<img hidden src="data:," onerror="{html.escape(GUARD)}">'
    f'<div hidden class="explorer-upload-note" data-largest="{LARGEST_MB * 10**6}" role="alert"'
    ' style="line-height: 1.4; color: var(--jp-error-color1)">'
    f"That file is over {LARGEST_MB} MB, the most that Jupyter can pass to a notebook. "
    "Upload a copy with only the channel and the seconds that you need.</div>"
)


def keep_upload(name: str, content: bytes) -> str:
    """Put an uploaded file where the code on show can read it, apart from others of its name."""
    path = FOLDER / hashlib.sha256(content).hexdigest()[:8] / Path(name).name
    with atomic_write(path) as draft:
        draft.write_bytes(content)
    return path.as_posix()


class RecordChooser:
    """A list of records, a button that adds a file to it, and controls for what a file leaves out.

    Give an `Explorer` its `controls`, its `upload` button and its `note`, which appears when a file
    is too large for Jupyter, and put `code()` in the recipe.
    """

    def __init__(self, start: str) -> None:
        self._bundled = {
            f"{row['station']}, {row['year']}": name
            for name, row in catalogue().items()
            if name.endswith("a")
        }
        earlier = sorted(FOLDER.glob("*/[!.]*"), key=lambda path: path.stat().st_mtime)
        self._files = [path.as_posix() for path in earlier]
        units = {"As it states": None} | {unit: unit for unit in ("g", "m/s2", "cm/s2", "in/s2")}
        self.controls = {
            "record": widgets.Dropdown(description="Record", options=self._options(), value=start),
            "units": widgets.Dropdown(description=UNITS, options=units),
            "step": widgets.FloatText(description=STEP, step=0.005, tooltip="0 if it states one"),
            "channel": widgets.Dropdown(description=CHANNEL, options={"Choose one": None}),
        }
        self.upload = widgets.FileUpload(description="Upload", tooltip=f"Up to {LARGEST_MB} MB")
        self.upload.add_class("explorer-upload").observe(self._take, "value")
        self.note = widgets.HTML(TOO_LARGE)
        self._shown = start
        self._channels: dict[str, Sequence[str]] = {}
        self._settings: dict[str, dict[str, Any]] = {}
        self._unsaved: dict[str, str] = {}  # why an upload could not be kept

    def code(self) -> str:
        """The Python that reads the record. An `InputError` says which control to set first."""
        name = self.controls["record"].value
        if name != self._shown:
            # One file's units must never be taken for another's.
            self._shown = name
            self._offer(self._channels.get(name, ()))
            blank = {"units": None, "step": 0, "channel": None}
            for key, value in self._settings.get(name, blank).items():
                self.controls[key].value = value
        own = name in self._files
        for key in ("units", "step"):
            self.controls[key].layout.display = None if own else "none"
        if not own:
            self._offer(())
            return f"hl.load_record({name!r})"
        if name in self._unsaved:
            raise InputError(f"the upload could not be kept: {self._unsaved[name]}")
        try:
            _check_clock(self._read(name), step_given=bool(self.controls["step"].value))
        finally:
            keys = ("units", "step", "channel")
            self._settings[name] = {key: self.controls[key].value for key in keys}
        given = "".join(f", {key}={value!r}" for key, value in self._arguments().items())
        return f"hl.read_record({name!r}{given})"

    def _arguments(self) -> dict[str, Any]:
        keys = {"dt": "step", "units": "units", "channel": "channel"}
        given = {name: self.controls[key].value for name, key in keys.items()}
        given["dt"] = given["dt"] or None
        return {name: value for name, value in given.items() if value is not None}

    def _read(self, path: str) -> xr.DataArray:
        if not self.controls["step"].value >= 0:
            raise InputError(f"the “{STEP}” must be positive, or 0 if the file states it")
        try:
            with warnings.catch_warnings(action="ignore"):  # the code on show will give them
                record = read_record(path, **self._arguments())
        except InputError as error:
            self._ask_for_channel(path, getattr(error, "channels", self._channels.get(path, ())))
            message = str(error).removeprefix(f"{path}: ")
            for pattern, words in REWORDINGS.items():
                message = re.sub(pattern, words, message)
            raise InputError(re.sub(r"^it\b", "your file", message)) from None
        self._ask_for_channel(path, record.attrs.get("channels", ()))
        return record

    def _ask_for_channel(self, path: str, channels: Sequence[str]) -> None:
        """Never take the first of several channels unasked: it may be the vertical one."""
        if self.controls["channel"].value == 0 and len(channels) < 2:
            return  # read as one series, it has no channels, but the choice must stay open
        self._channels[path] = channels
        self._offer(channels)
        if len(channels) > 1 and self.controls["channel"].value is None:
            words = (
                f"your file holds {len(channels)} channels. The frame is shaken sideways, so "
                f"choose a horizontal one as the “{CHANNEL}”"
            )
            if ONE_SERIES in self.controls["channel"].options:
                words += f". If the columns are not channels, choose “{ONE_SERIES}”"
            raise InputError(words) from None

    def _offer(self, channels: Sequence[str]) -> None:
        control, several = self.controls["channel"], len(channels) > 1
        named = {f"{n}: {name}": n for n, name in enumerate(channels, 1) if several}
        if several and channels[0] == "column 1":  # neither headings nor a column of time
            named[ONE_SERIES] = 0
        if (options := {"Choose one": None} | named) != control.options:
            control.options = options
        control.layout.display = None if several else "none"

    def _options(self) -> dict[str, str]:
        """The user's files, the latest first, and then the bundled records."""
        own: dict[str, str] = {}
        for path in self._files:
            label = f"Yours: {Path(path).name}"
            own[f"{label} ({Path(path).parent.name})" if label in own else label] = path
        return dict(reversed(own.items())) | self._bundled

    def _take(self, change: Any) -> None:
        for file in change.new:
            try:
                path = keep_upload(file.name, file.content)
            except (InputError, OSError) as error:  # a callback's traceback would go unseen
                path = f"unsaved/{file.name}"
                self._unsaved[path] = str(error)
            self._files = [*(other for other in self._files if other != path), path]
            self.controls["record"].options = self._options()
            self.controls["record"].value = path  # the list is the same after a second upload
        self.upload.value = ()


def _check_clock(record: xr.DataArray, step_given: bool) -> None:
    """Refuse a step in the wrong unit, or an hour of data, before it becomes millions of steps."""
    step, duration = (float(record["time"][i] - record["time"][0]) for i in (1, -1))
    check = f"the “{STEP}”" if step_given else "the file's times"
    if step > LONGEST_STEP * 1.001:
        raise InputError(
            f"a step of {step:g} s is too long for an accelerogram, which needs {LONGEST_STEP:g} s "
            f"or less. Check {check}: 20 ms is 0.02 s"
        )
    if not SHORTEST <= duration <= LONGEST:
        cut = ", or upload only the strong motion" if duration > LONGEST else ""
        raise InputError(
            f"your record lasts {duration:.4g} s, and this explorer takes {SHORTEST:g} to "
            f"{LONGEST:g} s. Check {check}{cut}"
        )
