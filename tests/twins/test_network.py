from dataclasses import asdict

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

import hybridlab as hl
from hybridlab.cli.retrain import RECIPES, recipe_of
from hybridlab.experiments.records import TRAINING
from hybridlab.files import bundled
from hybridlab.laboratory.networks import load_network
from hybridlab.simulation.metrics import force_errors
from hybridlab.twins.network import shipped
from hybridlab.twins.recipe import Recipe


def test_the_shipped_weights_come_from_the_recipe_in_the_code():
    training = load_network().training
    assert training["recipe"] == asdict(Recipe())
    assert training["records"] == list(TRAINING)
    assert len(training["loss"]) == Recipe().epochs


def test_every_shipped_network_has_a_recipe():
    assert set(shipped()) == set(RECIPES)
    assert all(callable(recipe_of(kind)) for kind in RECIPES)


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("physics-based", [-8070.565, 13827.93, 7543.302]),
        ("incremental", [-9826.321, 14465.676, 8231.146]),
        ("data-driven", [-5622.864, 14744.496, 8538.765]),
        ("offline", [-12277.632, 14604.785, 8208.209]),
        ("sines", [-9595.243, 13318.617, 7861.609]),
    ],
)
def test_the_shipped_networks_give_the_forces_that_they_were_released_with(name, released):
    x = 0.01 * np.sin(5 * np.arange(3000) / 1024)
    force = np.clip(3e6 * x, -15e3, 12e3)
    watched = {"measured_force": force, "measured_deformation": x}
    watched |= {"tension_1": np.maximum(-force, 0) / 2, "tension_2": np.maximum(force, 0) / 2}
    predicted = load_network(name).force(0.6 * x, 1 / 1024, watched, 20e3)
    np.testing.assert_allclose(predicted[[700, 1500, 2999]], released, atol=0.01)


def test_saving_loses_nothing(tmp_path):
    network = load_network()
    network.save(tmp_path / "copy.json")
    copy = load_network(tmp_path / "copy.json")
    np.testing.assert_equal(vars(copy), vars(network))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:5000], "not a whole"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer hybridlab"),
        (lambda text: text.replace('"dense"', '"lost"'), "damaged"),
        (lambda text: text.replace('"tick": 0.0078125', '"tick": 0'), "damaged.*tick"),
        (lambda text: text.replace('_negative": 16', '_negative": -16'), "damaged.*coulomb"),
        (lambda text: text.replace('"speed": 0.02', '"speed": 0'), "damaged.*speed"),
        (lambda text: text.replace("hybridlab network", "hybridlab lugre"), "kind 'lugre'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, cause):
    path = tmp_path / "weights.json"
    path.write_text(damage(bundled("data", "network.json").read_text()))
    with pytest.raises(hl.InputError, match=rf"weights\.json.*{cause}"):
        load_network(path)


def test_metrics_against_scikit_learn():
    y, noise = np.random.default_rng(0).normal(1, 2, (2, 100))
    guess = y + 0.3 * noise
    cosine = y @ guess / np.linalg.norm(y) / np.linalg.norm(guess)
    nrmse = 100 * root_mean_squared_error(y, guess) / np.ptp(y)
    assert force_errors(y, guess) == pytest.approx(
        (nrmse, mean_absolute_error(y, guess), r2_score(y, guess), cosine**2)
    )
