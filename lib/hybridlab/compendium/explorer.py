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
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import ipywidgets as widgets
from IPython.display import Image, Markdown, display
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from threadpoolctl import threadpool_limits

from hybridlab.compendium.ghosts import COLOURS, Curves, Ghost, draw_ghosts, kept_curves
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

# The explorer whose code is running. Code that is pasted into a cell draws without one.
_running: ContextVar["Explorer | None"] = ContextVar("explorer", default=None)


@dataclass(frozen=True)
class View:
    """A picture, what it shows in a sentence or two, and the SVG frames of any animation."""

    png: bytes
    words: str
    frames: Sequence[str] = ()
    curves: Curves = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, figure: Figure, words: str, frames: Sequence[str] = ()) -> "View":
        curves, box, buffer = kept_curves(figure), None, io.BytesIO()
        if (explorer := _running.get()) and explorer.ghosts:
            box = draw_ghosts(figure, explorer.ghosts, explorer.settings())
        figure.savefig(buffer, dpi=DPI, bbox_inches=box, pil_kwargs={"compress_level": 1})
        return cls(buffer.getvalue(), words, frames, curves)

    def _ipython_display_(self) -> None:
        display(Markdown(self.words), Image(self.png))


def panels(mosaic: str, height: float, **grid: Any) -> tuple[Figure, dict[str, Axes]]:
    """A figure as wide as the explorer, and its empty axes. `grid` is as for a `GridSpec`.

    Making axes and their ticks takes longer than drawing on them, so an explorer keeps its first
    ones. Their curves, limits and titles are wiped: set anything else the same way every time.
    """
    use_style()
    # The margins and the lettering's places are fixed, since fitting them is slow too.
    rcParams.update({"axes.titley": 1.0, "xtick.top": False, "ytick.right": False})
    rcParams["figure.constrained_layout.use"] = False
    if (explorer := _running.get()) and explorer.panels:
        _wipe(explorer.panels[0])
        return explorer.panels
    figure = FigureCanvasAgg(Figure((WIDTH, height), DPI)).figure
    edges = {"left": 0.085, "right": 0.985, "bottom": 0.48 / height, "top": 1 - 0.3 / height}
    axes = figure.subplot_mosaic(mosaic, gridspec_kw=edges | grid)
    for ax in axes.values():
        ax.xaxis.set_label_coords(0.5, 0, offset_copy(ax.transAxes, figure, y=-0.22))
        ax.yaxis.set_label_coords(0, 0.5, offset_copy(ax.transAxes, figure, x=-0.38))
    if explorer:
        explorer.panels = figure, axes
    return figure, axes


def _wipe(figure: Figure) -> None:
    figure.legends.clear()
    for ax in figure.axes:
        for artist in filter(None, [*ax.lines, *ax.collections, *ax.images, *ax.texts, ax.legend_]):
            artist.remove()
        ax.set_title("", loc="right")
        ax.relim()
        ax.autoscale()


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
    `InputError`. Warnings follow the view's words. Their advice names the library's arguments, so
    `reworded` maps regular expressions to words that name the controls, or to nothing if the view
    says it already. The `notes` are widgets to go under the `buttons`.
    """

    def __init__(
        self,
        controls: Mapping[str, Any],
        recipe: Callable[..., str],
        helpers: Sequence[Callable[..., Any]],
        buttons: Sequence[Any] = (),
        notes: Sequence[Any] = (),
        *,
        reworded: Mapping[str, str] | None = None,
    ) -> None:
        self.controls, self._recipe = dict(controls), recipe
        self.start = {name: control.value for name, control in controls.items()}
        self._names = {helper.__name__: helper for helper in helpers}
        self._done: list[tuple[str, list[str]]] = []  # each paragraph that ran, and its warnings
        self._reworded = reworded or {}
        self._held = False
        self.view: View | None = None
        self.code = self.words = ""
        self.ghosts: list[Ghost] = []
        self.panels: tuple[Figure, dict[str, Axes]] | None = None

        self._words, self._code, self._movie = widgets.HTML(), widgets.HTML(), _Movie()
        self._picture = widgets.Image(layout={"width": "100%", "margin": "0"})
        self._picture.add_class("explorer-picture")
        self._words.layout.min_height = "3.2em"
        self._words.add_class("explorer-words")
        own = {"Keep as ghost": self.keep, "Clear ghosts": self.clear, "Reset": self.reset}
        self.buttons = {each.description: each for each in buttons}
        self.buttons |= {label: button(label, action) for label, action in own.items()}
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
        self.ghosts = []
        self.set(**self.start)

    def keep(self) -> None:
        """Leave the present curves under the next ones. The oldest ghost gives up its colour."""
        if self.view and all(ghost.settings != self.settings() for ghost in self.ghosts):
            self.ghosts = self.ghosts[1 - len(COLOURS) :]
            free = [c for c in COLOURS if all(ghost.colour != c for ghost in self.ghosts)]
            self.ghosts.append(Ghost(self.view.curves, self.settings(), free[0]))
            self.refresh()

    def clear(self) -> None:
        self.ghosts = []
        self.refresh()

    def settings(self) -> dict[str, str]:
        """What each control in use shows, by its label."""
        return {c.description: shown for c in self.controls.values() if (shown := _shown(c))}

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
        token = _running.set(self)
        try:
            # The matrices are small: more threads would only take the browser's core.
            with threadpool_limits(1):
                self.code = textwrap.dedent(self._recipe(**values)).strip()
                self.view, notes = self._run(self.code.split("\n\n"))
            notes = [f"Warning: {note}." for note in map(self._reword, notes) if note]
            self.words = " ".join([self.view.words, *dict.fromkeys(notes)])
        except (InputError, SimulationError) as error:
            self.words = f"This setting gives no result: {error}."
        except Exception as error:  # a callback's traceback goes to a log that nobody has open
            self.words = f"The code below failed. {type(error).__name__}: {error}"
            raise
        finally:
            _running.reset(token)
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
        return view, earlier + notes

    def _execute(self, code: str, how: Callable[..., Any]) -> tuple[Any, list[str]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", "Glyph")  # the font lacks a letter of a file's name
            result = how(code, self._names)
        notes = [w.message for w in caught if issubclass(w.category, UserWarning)]
        return result, [str(note).rstrip(".") for note in notes]

    def _reword(self, text: str) -> str:
        for pattern, words in self._reworded.items():
            text = re.sub(pattern, words, text)
        return text

    def _show(self) -> None:
        if self.view:
            self._picture.value = self.view.png
        # An old picture under new settings would mislead.
        self._picture.layout.display = None if self.view else "none"
        self.buttons["Keep as ghost"].disabled = not self.view
        self.buttons["Clear ghosts"].disabled = not self.ghosts
        self._movie.load(self.view.frames if self.view else ())
        self._code.layout.display = None if self.code else "none"
        self._code.value = (
            "<b>The Python behind this view</b>, to paste into a new cell:"
            f'<pre style="line-height: 1.35; overflow-x: auto">{html.escape(self.code)}</pre>'
        )
        words = html.escape(self.words).replace(" %", "&nbsp;%")
        self._words.value = f'<div style="line-height: 1.4">{words}</div>'


def _shown(control: Any) -> str | None:
    """A control's value in words, or None while it is hidden or has no effect."""
    if not isinstance(control, widgets.DOMWidget):
        return str(list(control.value)) if control.value else "none"
    if control.disabled or control.layout.display == "none":
        return None
    if isinstance(control, widgets.Checkbox):
        return "on" if control.value else "off"
    if isinstance(control, widgets.Dropdown):
        return control.label
    rounded = isinstance(control, widgets.FloatLogSlider)
    return f"{float(f'{control.value:.3g}') if rounded else control.value:g}"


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
