"""A panel of controls over a picture, for the notebooks in `explore`."""

import gc
import html
import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

import ipywidgets as widgets
from IPython.display import Image, Markdown, display
from matplotlib import rcParams
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from hybridlab.compendium.style import use_style
from hybridlab.errors import InputError, SimulationError

WIDGET = "application/vnd.jupyter.widget-view+json"
WIDTH, DPI = 7.4, 125  # inches: beside the controls on a laptop, the lettering is still legible
DOUBLE_CLICK = 0.5  # s

# Each label stands above its control, so that the controls make a narrow column.
STYLE = """<style>
.explorer-controls .widget-inline-hbox { flex-wrap: wrap; height: auto; margin: 0 2px 2px }
.explorer-controls .widget-label { text-align: left; height: 20px; line-height: 22px }
.explorer-controls .widget-readout { min-width: 48px; max-width: 56px }
.explorer-controls .slider-container { margin-left: 8px }
.explorer-controls select, .explorer-controls input[type=number] { width: 0 }
</style>"""


@dataclass(frozen=True)
class View:
    """A picture, what it shows in a sentence or two, and the SVG frames of any animation."""

    png: bytes
    words: str
    frames: Sequence[str] = ()

    @classmethod
    def of(cls, figure: Figure, words: str, frames: Sequence[str] = ()) -> "View":
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 2})
        return cls(buffer.getvalue(), words, frames)

    def _ipython_display_(self) -> None:
        display(Markdown(self.words), Image(self.png))


def canvas(height: float, **margins: float) -> Figure:
    """A figure as wide as the panel. Its margins and titles are fixed: fitting them is slow."""
    use_style()
    rcParams.update({"axes.titley": 1.0, "xtick.top": False, "ytick.right": False})
    figure = Figure(figsize=(WIDTH, height), layout="none")  # type: ignore[arg-type]
    edges = {"left": 0.085, "right": 0.985, "bottom": 0.48 / height, "top": 1 - 0.3 / height}
    figure.subplots_adjust(**edges | margins)
    return figure


def slider(label: str, value: float, low: float, high: float, step: float | None = None) -> Any:
    """A slider that acts when it is let go. With no `step` it is logarithmic."""
    common = {"description": label, "value": value, "continuous_update": False}
    if isinstance(step, int):
        return widgets.IntSlider(min=low, max=high, step=step, **common)
    if step:
        return widgets.FloatSlider(min=low, max=high, step=step, **common)
    low, high = math.log10(low), math.log10(high)
    return widgets.FloatLogSlider(min=low, max=high, step=0.02, readout_format=".3r", **common)


def button(label: str, action: Callable[[], None], *, once: bool = False) -> Any:
    """A button that calls `action`. With `once`, a double click counts as one click."""
    finished = -math.inf

    def click(_: Any) -> None:
        nonlocal finished
        # The second click waits in the kernel's queue, so time counts from the end of the first.
        if not once or monotonic() - finished >= DOUBLE_CLICK:
            action()
            finished = monotonic()

    pressed = widgets.Button(description=label)
    pressed.on_click(click)
    return pressed


class Explorer:
    """Runs the Python that `recipe(**values)` writes for the controls' values, and shows both.

    What is shown is therefore what ran. Its last paragraph is an expression that gives a `View`,
    and may call the `helpers`. A paragraph runs again only if it or an earlier one has changed,
    so none may alter an object that an earlier one made. A recipe refuses a setting by raising
    `InputError`. Warnings follow the view's words, but for those that match the regular expression
    `explained`, which the words cover already. The `notes` are widgets to go under the `buttons`.
    """

    def __init__(
        self,
        controls: Mapping[str, Any],
        recipe: Callable[..., str],
        helpers: Sequence[Callable[..., Any]],
        buttons: Sequence[Any] = (),
        notes: Sequence[Any] = (),
        *,
        explained: str | None = None,
    ) -> None:
        self.controls, self._recipe = dict(controls), recipe
        self.start = {name: control.value for name, control in controls.items()}
        self._names = {helper.__name__: helper for helper in helpers}
        self._done: list[tuple[str, list[str]]] = []  # each paragraph that ran, and its warnings
        self._explained = explained
        self._held = False
        self.view: View | None = None
        self.code = self.words = ""

        self._words, self._code, self._movie = widgets.HTML(), widgets.HTML(), _Movie()
        self._picture = widgets.Image(layout={"width": "100%", "margin": "0"})
        self._picture.add_class("explorer-picture")
        self._words.layout.min_height = "3.2em"
        self._words.add_class("explorer-words")
        self.buttons = {b.description: b for b in (*buttons, button("Reset", self.reset))}
        self.panel = self._arrange(notes)
        for control in controls.values():
            control.observe(lambda _: self.refresh(), "value")
        self.refresh()
        # Old figures set off full collections, and searching the imported libraries takes 0.3 s.
        gc.freeze()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Let several controls change, and compute once."""
        self._held, before = True, self._held
        try:
            yield
        finally:
            self._held = before
        self.refresh()

    def set(self, **values: Any) -> None:
        with self.holding():
            for name, value in values.items():
                self.controls[name].value = value

    def reset(self) -> None:
        self.set(**self.start)

    def refresh(self) -> None:
        if self._held:
            return
        self._words.value = '<i class="fa fa-spinner fa-spin"></i> <b>Computing…</b>'
        # Three digits are what the controls show.
        values = {
            name: float(f"{c.value:.3g}") if isinstance(c, widgets.FloatLogSlider) else c.value
            for name, c in self.controls.items()
        }
        self.view, self.code, self.words = None, "", "It was interrupted."
        self._held = True  # a recipe may adjust the controls
        try:
            # The matrices are small: more threads would only take the browser's core.
            with threadpool_limits(1):
                self.code = textwrap.dedent(self._recipe(**values)).strip()
                self.view, notes = self._run(self.code.split("\n\n"))
            self.words = " ".join([self.view.words, *(f"Warning: {note}." for note in notes)])
        except (InputError, SimulationError) as error:
            self.words = f"This setting gives no result: {error}."
        except Exception as error:  # a callback's traceback goes to a log that nobody has open
            self.words = f"The code below failed. {type(error).__name__}: {error}"
            raise
        finally:
            self._held = False
            self._show()

    def still(self) -> None:
        """Put the present view into the notebook, where it is saved and needs no kernel."""
        if self.view:
            display(self.view, Markdown(f"```python\n{self.code}\n```"))
        # A refusal or a warning may quote the user's file, so it is not read as Markdown.
        if rest := self.words.removeprefix(self.view.words if self.view else "").strip():
            print(rest)

    def _ipython_display_(self) -> None:
        # `make notebooks` drops outputs with this tag.
        panel = {WIDGET: self.panel._repr_mimebundle_()[WIDGET]}
        display(panel, raw=True, metadata={"tags": ["live"]})

    def _arrange(self, notes: Sequence[Any]) -> Any:
        """The controls beside the picture, or above it in a narrow window, and then the code."""
        shown = [c for c in self.controls.values() if isinstance(c, widgets.DOMWidget)]
        for control in shown:
            control.layout.width = "auto"
            if isinstance(control, widgets.Checkbox):
                control.indent = False
            else:
                control.style.description_width = "100%"
        buttons = list(self.buttons.values())
        for pressed in buttons:
            pressed.layout = {"width": "auto", "min_width": "40%", "flex": "1 0 auto"}
        row = widgets.Box(buttons, layout={"flex_flow": "wrap", "margin": "6px 0 0"})
        left = widgets.VBox([*shown, row, *notes], layout={"width": "236px", "margin": "0 8px 0 0"})
        left.add_class("explorer-controls")
        right = widgets.VBox(
            [self._words, self._picture, self._movie], layout={"flex": "1 1 480px", "width": "0"}
        )
        both = widgets.Box([left, right], layout={"flex_flow": "wrap", "align_items": "flex-start"})
        style = widgets.HTML(STYLE, layout={"display": "none"})
        return widgets.VBox([style, both, self._code], layout={"max_width": "1120px"})

    def _run(self, paragraphs: list[str]) -> tuple[View, list[str]]:
        """The view, and the warnings of every paragraph, whether it ran now or earlier."""
        *steps, last = paragraphs
        while [step for step, _ in self._done] != steps[: len(self._done)]:
            self._done.pop()
        for step in steps[len(self._done) :]:
            self._done.append((step, self._execute(step, exec)[1]))
        view, notes = self._execute(last, eval)
        earlier = [note for _, kept in self._done for note in kept]
        return view, list(dict.fromkeys(earlier + notes))

    def _execute(self, code: str, how: Callable[..., Any]) -> tuple[Any, list[str]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", "Glyph")  # the font lacks a letter of a file's name
            result = how(code, self._names)
        notes = [str(w.message).rstrip(".") for w in caught if issubclass(w.category, UserWarning)]
        return result, [n for n in notes if not (self._explained and re.search(self._explained, n))]

    def _show(self) -> None:
        if self.view:
            self._picture.value = self.view.png
        # An old picture under new settings would mislead.
        self._picture.layout.display = None if self.view else "none"
        self._movie.load(self.view.frames if self.view else ())
        self._code.layout.display = None if self.code else "none"
        self._code.value = (
            "<b>The Python behind this view</b>, to paste into a new cell:"
            f'<pre style="line-height: 1.35; overflow-x: auto">{html.escape(self.code)}</pre>'
        )
        words = html.escape(self.words).replace(" %", "&nbsp;%")
        self._words.value = f'<div style="line-height: 1.4">{words}</div>'


class _Movie(widgets.VBox):
    """Frames, a twentieth of a second apart, with a play button and a slider."""

    def __init__(self) -> None:
        self._screen = widgets.HTML().add_class("explorer-movie")
        self._frames: Sequence[str] = ()
        self._buttons: Sequence[Any] = ()
        super().__init__()

    def load(self, frames: Sequence[str]) -> None:
        # The old buttons played on while the kernel was busy. Their messages are still on the way,
        # and would wind the new film forward, so it gets buttons of its own.
        if self._buttons:
            play, position = self._buttons
            play.playing = False
            position.unobserve(self._turn, "value")
        self._frames, self._buttons = frames, ()
        self.layout.display = None if frames else "none"
        if frames:
            play = widgets.Play(max=len(frames) - 1, interval=50)
            position = widgets.IntSlider(max=play.max, readout=False, layout={"flex": "1"})
            widgets.jslink((play, "value"), (position, "value"))
            position.observe(self._turn, "value")
            self._buttons, self._screen.value = (play, position), frames[0]
            self.children = [self._screen, widgets.HBox(self._buttons)]

    def _turn(self, change: Any) -> None:
        self._screen.value = self._frames[change.new]
