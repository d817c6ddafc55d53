"""Dampers in a hidden condition, and the models that find it by watching one of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hybridlab as hl
from hybridlab.files import bundled
from live_link_runs import STORED_LOOPS, Loop, loop_errors
from network_recipes import LINKED_EPOCHS, hidden_examples

DT = 1 / 1024
SINE = hl.harmonic_deformations(0.015, 0.5, capacity=23e3)
TIME = np.arange(len(SINE.first)) * DT
UNLIKE = SINE._replace(second=0.006 * np.sin(7 * TIME) * np.sin(np.pi * TIME / 10))


def test_the_control_had_the_linked_networks_training():
    linked, offline = hl.load_network("linked"), hl.load_network("linked-offline")
    assert linked.training["recipe"]["epochs"] == LINKED_EPOCHS
    assert linked.training | {"loss": 0} == offline.training | {"loss": 0}
    assert (linked.law, linked.widths[1:], offline.watches) == (offline.law, offline.widths[1:], ())


def test_each_of_its_examples_hides_a_condition_of_its_own():
    first, second = hidden_examples([UNLIKE, UNLIKE], 1, seed=0)
    assert (first.capacity, first.dt) == (23e3, 2 * DT)
    np.testing.assert_array_equal(first.deformation, second.deformation)
    assert hl.force_errors(first.force, second.force).nrmse > 2


@pytest.mark.parametrize("seed", range(3))
def test_the_right_device_helps_and_the_wrong_one_harms(seed):
    rng = np.random.default_rng(seed)
    capacity, slack = np.exp(rng.choice([-1, 1], 2) * rng.uniform(0.25, 0.35, 2))
    pair = hl.Condition(capacity, slack).paired_tests(UNLIKE, seed)
    other = hl.Condition(1 / capacity, 1 / slack).paired_tests(UNLIKE, seed)
    right, wrong, none = (
        hl.force_errors(pair.force, hl.load_network(name).force(pair.deformation, DT, test, 23e3))
        for name, test in (
            ("linked", pair.measured), ("linked", other.measured), ("linked-offline", None),
        )
    )  # fmt: skip
    assert right.nrmse < none.nrmse < wrong.nrmse
    assert right.nrmse < wrong.nrmse / 2


@pytest.mark.parametrize("name", ["linked", "smooth", "smooth-incremental"])
def test_a_smooth_network_has_no_steps_and_does_not_look_ahead(name):
    network, pair = hl.load_network(name), hl.paired_tests(UNLIKE)
    force, held = (
        each.force(pair.deformation, DT, pair.measured, 23e3).values
        for each in (network, replace(network, smooth=False))
    )
    assert np.diff(force, 2).std() < np.diff(held, 2).std() / 3
    start = network.force(pair.deformation[:4003], DT, pair.measured.isel(time=slice(4003)), 23e3)
    np.testing.assert_array_equal(start, force[:4003])


def test_a_stored_closed_loop_is_what_the_code_gives():
    stored = pd.read_csv(bundled("data", STORED_LOOPS))
    row = stored.query("records == 'bundled' and record == 'Ferndale' and model == 'Twin'").iloc[0]
    errors = loop_errors(Loop(*row[list(Loop._fields)]), ["Twin"])
    assert errors.whole["Twin"] == pytest.approx(row.whole, abs=0.01)
