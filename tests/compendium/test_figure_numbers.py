"""What is drawn comes back as numbers, with names and units."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from hybridlab.compendium.comparison_figures import share_limits
from hybridlab.compendium.figure_numbers import figure_numbers
from hybridlab.compendium.force_plots import plot_sigma0

X = np.linspace(-2, 2, 81)


def saved(figure):
    return xr.load_dataset(figure_numbers(figure).to_netcdf(engine="scipy"), engine="scipy")


def test_curves_take_names_and_units_from_the_legend_and_the_shared_axes():
    top, bottom = (figure := Figure()).subplots(2, sharex=True)
    top.plot(X, X**2, "r", label="OCP-NN, 3.5 % (3.2 %)")
    top.axhline(3, color="b", label="Limit")
    bottom.plot(X, X**3, "r")
    top.set(title="(a) Force", ylabel="Force [kN]")
    bottom.set(title="(b) Spring", xlabel="Time (s)", ylabel="$K_1$ ($10^{5}$ N·mm/rad)")
    figure.legend()
    numbers = saved(figure)
    assert {name: each.attrs["units"] for name, each in numbers.variables.items()} == {
        **{"a_ocp_nn": "kN", "a_ocp_nn_x": "s", "a_limit": "kN"},
        **{"b_ocp_nn": "1e5 N·mm/rad", "b_ocp_nn_x": "s"},
    }
    assert (numbers.a_ocp_nn == numbers.a_ocp_nn_x**2).all()
    assert (numbers.b_ocp_nn.values == X**3).all()
    assert (numbers.a_limit, numbers.b_ocp_nn.long_name) == (3, "K_1")


def test_a_contour_lies_on_its_level_and_has_the_name_of_its_stand_in():
    ax = (figure := Figure()).subplots()
    ax.contour(X, X, np.hypot(*np.meshgrid(X, X)), [1], colors="r")
    ax.plot([], [], "r", label="Boundary")
    circle = saved(figure).boundary
    assert np.hypot(circle, circle.boundary_x).values == pytest.approx(1, abs=1e-3)


def test_each_of_several_contours_has_its_level():
    (figure := Figure()).subplots().contour(X, X, np.hypot(*np.meshgrid(X, X)), [0.5, 1.5])
    rings = saved(figure)
    radii = np.hypot(rings.contours, rings.contours_x).values
    assert radii == pytest.approx(rings.contours_value.values, abs=2e-3)


def test_bars_bands_dots_and_error_bars():
    bars, others = (figure := Figure()).subplots(2)
    bars.barh(["steel", "oak"], [7.8, 0.7], label="Density")
    others.fill_between([0, 1], [1, 2], [3, 5], label="Band")
    others.scatter([4, 5], [6, 7], c=[8, 9], label="Dots")
    others.errorbar([1], [10], [2], fmt="o", label="Mean")
    numbers = saved(figure)
    assert numbers.panel1_density_x.values.tolist() == [7.8, 0.7]
    assert numbers.panel1_density.ticks == "0: steel; 1: oak"
    assert set(numbers.panel2_band.values) == {1, 2, 3, 5}
    assert numbers.panel2_dots_value.values.tolist() == [8, 9]
    assert [*numbers.panel2_mean.values, *numbers.panel2_mean_2.values] == [10, 8, 12]


@pytest.mark.parametrize("kind", ["image", "mesh"])
def test_a_field_has_each_value_at_its_place(kind):
    ax, field = (figure := Figure()).subplots(), np.add.outer(10 * np.arange(3), np.arange(4))
    drawn = ax.imshow(field) if kind == "image" else ax.pcolormesh(range(4), range(3), field)
    figure.colorbar(drawn, label="Load (N)")
    numbers = saved(figure)
    assert numbers.field_value.units == "N"
    assert numbers.field_value.values == pytest.approx(
        (10 * numbers.field + numbers.field_x).values
    )


@pytest.mark.parametrize(
    "drawing",
    [
        "boxplot([X, X])", "violinplot([X])", "pie(X**2 + 1)", "stem(X)", "hexbin(X, X)",
        "pcolormesh(np.ones((2, 2, 3)))", "secondary_xaxis('top')", "twinx().loglog(X**2 + 1)",
        "axvspan(0, 1)", "vlines([], 0, 1)", "errorbar(X, X, X * np.nan)", "plot(X, label='力')",
    ],
)  # fmt: skip
def test_no_other_drawing_spoils_a_curve(drawing):
    (ax := (figure := Figure()).subplots()).plot(X, label="Mine")
    eval(f"ax.{drawing}", {"ax": ax, "X": X, "np": np})
    (mine,) = saved(figure).filter_by_attrs(label="Mine").values()
    assert (mine == X).all()


def test_a_schematic_has_no_numbers():
    (ax := (figure := Figure()).subplots()).plot([0, 1])
    ax.axis("off")
    assert not figure_numbers(figure)


def test_only_like_axes_share_their_limits():
    axes = [Figure().subplots() for _ in range(3)]
    for ax, unit, limits in zip(axes, ("m", "m", "mm"), [(0, 1), (-1, 0.5), (0, 900)], strict=True):
        ax.set(xlabel=f"Length ({unit})", xlim=limits, ylim=(max(limits), 0))
    share_limits([ax.figure for ax in axes])
    assert [ax.get_xlim() for ax in axes] == [(-1, 1), (-1, 1), (0, 900)]
    assert {ax.get_ylim() for ax in axes} == {(900, 0)}


def test_a_spike_does_not_set_the_scale_of_sigma0_but_is_told():
    ax, sigma0 = Figure().subplots(), 1e6 * (3 + np.sin(np.arange(500) / 10))
    sigma0[100] = 11e6
    plot_sigma0(ax, np.arange(500), sigma0, 2e6)
    assert 4 < ax.get_ylim()[1] < 6
    assert ax.get_title("right") == "Peak 11"
