"""The explorers, each run once and then driven. test_browser.py has the panel in JupyterLab."""

import re
import runpy
import warnings
from pathlib import Path

import ipywidgets as widgets
import matplotlib as mpl
import nbformat
import numpy as np
import pytest
import xarray as xr
from IPython.display import Markdown
from matplotlib.figure import Figure

import hybridlab as hl
from frame_movie import GROUND, PIXELS, FrameMovie
from hybridlab.compendium import explorer as panel
from hybridlab.compendium.explorer import WIDGET, Explorer, View, button, slider
from hybridlab.compendium.ghosts import COLOURS
from hybridlab.compendium.in_process import run_cells
from hybridlab.files import bundled

layout_faults = runpy.run_path(str(Path(__file__).parents[1] / "notebooks/conftest.py"))[
    "layout_faults"
]
NAMES = sorted(path.stem for path in bundled("notebooks", "explore").glob("*.ipynb"))
QUICK = {"rate": 128}  # an earthquake in an eighth of the steps


def code_cells(name):
    cells = nbformat.read(bundled("notebooks", "explore", f"{name}.ipynb"), 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def notebooks():
    """What each explorer's notebook defines, and under "shown" what it displays."""
    defined = {}
    with mpl.rc_context(), xr.set_options(display_style="text"):
        for name in NAMES:
            with pytest.MonkeyPatch.context() as patch:
                shown = []
                patch.setattr(panel, "display", lambda *items, to=shown: to.extend(items))
                defined[name] = run_cells(f"explore/{name}").variables | {"shown": shown}
                defined[name]["first words"] = defined[name]["explorer"].words
        yield defined


@pytest.fixture
def figures(monkeypatch):
    """Each figure, in place of its picture, whose pixels take most of a view's time."""
    kept = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: kept.append(figure))
    return kept


def opened(notebooks, name, **values):
    explorer = notebooks[name]["explorer"]
    explorer.set(**explorer.start | values)
    return explorer


@pytest.mark.parametrize("name", NAMES)
def test_the_stored_view_is_what_the_notebook_gives_and_no_dead_widget_is_stored(notebooks, name):
    stored = [output.data for cell in code_cells(name) for output in cell.outputs]
    view, code = notebooks[name]["shown"]
    assert isinstance(code, Markdown)
    assert [data["text/markdown"] for data in stored if "text/markdown" in data] == [
        view.words,
        code.data,
    ]
    assert "Warning" not in notebooks[name]["first words"]
    assert sum("image/png" in data for data in stored) == 1
    assert not any(WIDGET in data for data in stored)
    for cell in nbformat.read(bundled("notebooks", "explore", f"{name}.ipynb"), 4).cells:
        assert "Run All" not in cell.source or "live-only" in cell.metadata["tags"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("plate", {"k1": 12.345, "bow_mm": 0.5}),
        ("damper", {"frequency": 0.1 + 0.2, "sigma0": 7.0}),
        ("campaign", {"scatter": 2.0, "picks": ((90, 700), (700, 95)), "tests": 8}),
        ("earthquake", {"dampers": "lugre", **QUICK}),
    ],
)
@pytest.mark.filterwarnings("ignore:the step of")  # the quick one
def test_the_code_on_show_gives_the_picture_when_pasted(notebooks, name, values):
    """The explorer draws on its old axes and the pasted code on new ones, so nothing lingers."""
    first, explorer = notebooks[name]["shown"][0].png, opened(notebooks, name, **values)
    assert set(re.findall(r"(?:from|import) (hybridlab\S*)", explorer.code)) == {"hybridlab"}
    steps, _, last = explorer.code.rpartition("\n\n")
    fresh = {}
    exec(steps, fresh)  # all but the drawing needs nothing from the notebook
    assert eval(last, fresh | {"draw": notebooks[name]["draw"]}).png == explorer.view.png != first


@pytest.mark.parametrize(
    ("name", "values"), [("plate", {"k1": 12.0}), ("campaign", {"picks": ((90, 700),), "tests": 7})]
)
def test_reset_restores_the_first_picture(notebooks, name, values):
    explorer = opened(notebooks, name, **values)
    explorer.buttons["Keep as ghost"].click()
    explorer.buttons["Reset"].click()
    assert explorer.view.png == notebooks[name]["shown"][0].png


@pytest.mark.parametrize(
    ("name", "values", "label"),
    [
        ("plate", {"k1": 12.0, "load": 600}, "K1 (N·m/rad) = 12; End of the ramp (N) = 600"),
        ("damper", {"twin": "hl.load_network()"}, "Twin that watches = Paper's network"),
        ("campaign", {"picks": ((90, 700),)}, "Your tests = [(90, 700)]"),
        ("earthquake", {"scale": 2}, "Scale (× DBE) = 2"),
    ],
)
def test_a_ghost_keeps_the_curves_and_says_what_differs(notebooks, figures, name, values, label):
    quick = QUICK if name == "earthquake" else {}
    explorer = opened(notebooks, name, **values | quick)
    kept = [line for ax in figures[-1].axes for line in ax.lines if line.get_gid()]
    for _ in range(2):
        explorer.buttons["Keep as ghost"].click()
    opened(notebooks, name, **quick)
    ghosts = [line for ax in figures[-1].axes for line in ax.lines if line.get_color() in COLOURS]
    assert len(ghosts) == len(kept) > 1
    for ghost, line in zip(ghosts, kept, strict=True):
        np.testing.assert_array_equal(ghost.get_xydata(), line.get_xydata())
    assert [text.get_text() for text in figures[-1].legends[-1].texts] == [f"Ghost with {label}"]
    explorer.ghosts = []


def test_the_last_three_ghosts_are_kept_in_view_and_in_colours_of_their_own(notebooks, figures):
    for k1 in (1000.0, 300.0, 100.0, 30.0):
        opened(notebooks, "plate", k1=k1).keep()
    explorer = opened(notebooks, "plate", k1=1.0)
    assert [ghost.settings["K1 (N·m/rad)"] for ghost in explorer.ghosts] == ["300", "100", "30"]
    assert {ghost.colour for ghost in explorer.ghosts} == set(COLOURS)
    assert figures[-1].axes[1].get_ylim()[1] > hl.exact_load(300, 600)
    explorer.buttons["Clear ghosts"].click()
    assert figures[-1].axes[1].get_ylim()[1] < hl.exact_load(30, 600)


def test_a_test_in_which_little_happens_is_not_magnified(notebooks, figures):
    opened(notebooks, "plate", load=300)
    assert figures[-1].axes[1].get_xlim()[1] >= 2  # mm
    opened(notebooks, "damper", amplitude_mm=1)
    assert figures[-1].axes[0].get_ylim()[1] >= 2  # kN


def test_the_campaigns_words_are_about_the_tests_shown(notebooks, figures):
    explorer = opened(notebooks, "campaign", threshold=1000, tests=30)
    failed = next(line for line in figures[-1].axes[0].lines if line.get_label() == "Failed test")
    assert len(failed.get_xdata()) > 1
    assert not re.search("Warning|one side", explorer.words)
    explorer.set(tests=6)
    assert "All of them lie on one side" in explorer.words


def test_a_coarse_step_gets_one_warning_which_names_a_control(notebooks, figures):
    words = opened(notebooks, "earthquake", delay_ms=25, compensator="None", **QUICK).words
    assert words.count("Warning") == 1
    assert words.endswith("take more steps a second.")
    assert not re.search(r"bounds|\bdt\b", words)


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("plate", {"load": 600}, "never buckles"),
        ("plate", {"load": 1250}, "ends too soon"),
        ("plate", {"bow_mm": 2}, "Southwell"),
        ("damper", {"amplitude_mm": 1, "frequency": 4}, "never slips"),
        ("damper", {"amplitude_mm": 45, "frequency": 4}, "beyond the rig's top speed"),
        ("damper", {"amplitude_mm": 10, "frequency": 0.1}, "slower than the earthquakes"),
        ("damper", {"capacity_kN": 8}, "at 8 kN it extrapolates"),
        ("damper", {"twin": "hl.load_network()"}, "nothing corrects it"),
        ("campaign", {"threshold": 500}, "no plate in the box fails"),
        ("campaign", {"threshold": 1700}, "every plate in the box fails"),
    ],
)
def test_a_setting_that_goes_wrong_is_explained(notebooks, figures, name, values, words):
    assert words not in notebooks[name]["shown"][0].words
    explorer = opened(notebooks, name, **values)
    assert words in explorer.view.words
    assert "k1=" not in explorer.words


def test_watching_pays_on_a_worn_damper_and_little_on_a_nominal_one(notebooks, figures):
    def errors(**values):
        words = opened(notebooks, "damper", **values).view.words
        return map(float, re.findall(r"([\d.]+) %", words)[:3])

    watching, estimated, unlinked = errors()
    assert 2 * watching < unlinked
    assert 0.5 < estimated / watching < 2
    watching, _, unlinked = errors(twin="hl.load_network()", true_percent=100, slack_percent=100)
    assert abs(watching - unlinked) < 1.5


STRONG = {"scale": 5, "record": "RSN1086a", **QUICK}
LATE = {"delay_ms": 40, "compensator": "None", "rate": 256}


@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        (STRONG | {"delay_ms": 0}, "stroke limit.*Lower the scale", "delay|compensat"),
        (STRONG | {"dampers": "lugre"}, "collapsed.*Lower the scale", "dampers|delay"),
        (STRONG | {"dampers": "none"}, "collapsed.*add dampers", "delay"),
        (LATE, "is unstable.*Shorten the delay, or switch a compensation on", "Lower the scale"),
        (LATE | {"scale": 4.5}, "stroke limit.*move only.*Shorten the delay", "Lower the scale"),
    ],
)
def test_the_advice_after_a_bad_earthquake_fits_its_cause(notebooks, figures, values, said, unsaid):
    words = opened(notebooks, "earthquake", **values).words
    assert re.search(said, words)
    assert not re.search(unsaid, words)


@pytest.mark.parametrize("name", NAMES)
def test_both_ends_of_every_control_give_a_sound_picture(notebooks, figures, name):
    explorer = notebooks[name]["explorer"]
    ends = np.random.default_rng(0).integers(2, size=len(explorer.controls))
    for choices in (ends, 1 - ends):
        with explorer.holding():
            for control, end in zip(explorer.controls.values(), choices, strict=True):
                if isinstance(control, widgets.Dropdown):
                    control.index = int(end) * (len(control.options) - 1)
                elif hasattr(control, "max"):
                    value = (control.min, control.max)[end]
                    control.value = control.base**value if hasattr(control, "base") else value
        assert explorer.view, explorer.words + explorer.code
        assert not re.search(r"\b(nan|inf)\b", explorer.words)
        figures[-1].set_layout_engine("none")  # as when it is saved
        assert list(layout_faults(figures[-1])) == []


def test_the_race_ends_and_names_its_winner(notebooks, figures):
    explorer, names = opened(notebooks, "campaign", tests=30), {}
    exec(explorer.code.rpartition("\n\n")[0], names)
    its = tuple(map(tuple, names["algorithm"].results().point.values[6:].tolist()))
    explorer.set(picks=its, tests=30)
    assert re.fullmatch("The race is over.*It is a tie.", explorer.words)
    strays = tuple((400 + 25 * i, 900) for i in range(23))
    explorer.set(picks=strays, tests=29)
    assert explorer.words.endswith("it leads. You have 1 left.")
    explorer.buttons["Test there"].click()
    assert re.fullmatch("The race is over.*The algorithm wins.", explorer.words)
    explorer.set(k1=100)
    explorer.buttons["Test there"].click()
    assert explorer.buttons["Test there"].disabled
    assert explorer.controls["picks"].value == (*strays, (500, 500))


def test_a_double_click_spends_or_takes_back_one_test(notebooks, figures, monkeypatch):
    explorer, clock = opened(notebooks, "campaign"), [0.0]
    picks, tests = explorer.controls["picks"], explorer.controls["tests"]
    monkeypatch.setattr(panel, "monotonic", lambda: clock[0])

    def double_click(label):
        clock[0] += 10
        for _ in range(2):
            explorer.buttons[label].click()

    double_click("Take mine back")
    assert tests.value == explorer.start["tests"]
    for k1 in (100, 200):
        explorer.set(k1=k1)
        double_click("Test there")
    assert picks.value == ((100, 500), (200, 500))
    explorer.set(k1=900)
    double_click("Take mine back")
    assert picks.value == ((100, 500),)
    double_click("Test there")  # the cross went back to the withdrawn test
    assert picks.value == ((100, 500), (200, 500))


def test_an_ordinary_button_counts_every_click():
    clicks = []
    pressed = button("Next", lambda: clicks.append(1))
    pressed.click()
    pressed.click()
    assert len(clicks) == 2


def test_only_changed_paragraphs_run_again_and_a_refusal_is_a_sentence():
    calls = []

    def note(value):
        calls.append(value)
        if value == 0:
            raise hl.InputError("zero is no good")
        return View(b"", f"It is {value}.")

    controls = {"a": slider("a", 1, 0, 9, 1), "b": slider("b", 2, 0, 9, 1)}
    explorer = Explorer(controls, lambda a, b: f"note({a})\n\nnote({b})", [note])
    controls["b"].value = 3
    controls["a"].value = 0
    assert (explorer.view, explorer.words) == (
        None,
        "This setting gives no result: zero is no good.",
    )
    explorer.reset()
    assert calls == [1, 2, 3, 0, 1, 2]


def test_a_warning_outlasts_a_change_to_a_later_paragraph(capsys):
    def warn():
        for message in ("<b>$1$</b> is odd", "this is known", "<b>$1$</b> is strange"):
            warnings.warn(message, stacklevel=1)

    def show(value):
        return View(b"", f"It is {value}.")

    controls = {"a": slider("a", 1, 0, 9, 1)}
    advice = {".*known": "", "is strange": "is odd"}
    explorer = Explorer(controls, lambda a: f"warn()\n\nshow({a})", [warn, show], reworded=advice)
    controls["a"].value = 2
    assert explorer.words == "It is 2. Warning: <b>$1$</b> is odd."
    explorer.still()
    assert capsys.readouterr().out.endswith("Warning: <b>$1$</b> is odd.\n")


def test_a_late_message_from_the_last_movie_does_not_wind_the_next():
    def show(value):
        return View(b"", "", [f"{value}.{frame}" for frame in range(5)])

    explorer = Explorer({"a": slider("a", 1, 0, 9, 1)}, lambda a: f"show({a})", [show])
    screen, buttons = explorer._movie.children
    position = buttons.children[1]
    position.value = 3
    assert screen.value == "1.3"
    explorer.set(a=2)
    position.value = 4
    assert screen.value == "2.0"


@pytest.mark.filterwarnings("ignore:the step of")
def test_the_movie_moves_the_roof_as_the_run_did():
    run = hl.shake_frame(hl.ground_motion(hl.load_record("Gilroy"), dt=1 / 160))
    movie, roof = FrameMovie(run), run.sway.values[::8, -1]
    assert len(movie) == len(roof)
    picture = movie[int(np.abs(roof).argmax())]
    gain = float(picture.split("enlarged ")[1].split()[0])
    left_column = picture.split('points="')[-3].split('"')[0]
    top = float(left_column.split()[-1].split(",")[0]) - GROUND[0]
    assert top / PIXELS / gain == pytest.approx(roof[np.abs(roof).argmax()], rel=0.03)
