from dataclasses import replace

import jax
import numpy as np
import pytest

import hybridlab as hl
from hybridlab.cli import retrain
from hybridlab.cli.main import main
from hybridlab.laboratory.networks import Plan, TrainableNetwork
from hybridlab.simulation.metrics import force_errors
from hybridlab.twins.architecture import Scales
from hybridlab.twins.examples import arrange, batches
from hybridlab.twins.forward import fast_lstm, lstm
from hybridlab.twins.initialisation import untrained

# All these trainings share one compilation.
RECIPE = hl.Recipe(epochs=30, batch=2, window=64)
START = untrained("physics-based", hl.load_damper("lugre").law, 19e3, 1 / 128, Scales(), seed=0)
START = TrainableNetwork(**vars(START))


@pytest.fixture(scope="module")
def trained(example):
    return START.train([example], RECIPE)


def test_the_gradient_through_the_lugre_layer_lowers_the_error(trained, example):
    before, after = (
        force_errors(
            example.force, n.predict(example.measured, example.deformation, example.capacity).force
        ).nrmse
        for n in (START, trained)
    )
    assert after < 0.7 * before
    assert len(trained.training["loss"]) == 30


def test_an_interrupted_training_resumes_to_the_same_weights(trained, example, tmp_path):
    def interrupt(epoch, loss):
        if epoch == 12:
            raise KeyboardInterrupt

    checkpoint, epochs = tmp_path / "checkpoint", []
    with pytest.raises(KeyboardInterrupt):
        START.train([example], RECIPE, checkpoint=checkpoint, callback=interrupt)
    resumed = START.train(
        [example], RECIPE, checkpoint=checkpoint, callback=lambda epoch, loss: epochs.append(epoch)
    )
    assert epochs == list(range(13, 31))
    assert resumed.training == trained.training
    for name, weights in trained.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weights)

    with pytest.raises(hl.InputError, match="another recipe"):
        START.train([example], replace(RECIPE, seed=1), checkpoint=checkpoint)
    with checkpoint.with_name("newer").open("wb") as file:
        np.savez(file, losses=[], header='{"version": 99, "fingerprint": ""}')
    with pytest.raises(hl.InputError, match="newer hybridlab"):
        START.train([example], RECIPE, checkpoint=checkpoint.with_name("newer"))
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.raises(hl.InputError, match="cannot be read"):
        START.train([example], RECIPE, checkpoint=checkpoint)


def test_the_learning_rate_decays_in_steps(example):
    """An epoch here is four updates. After them, this rate is too small to move a weight."""
    recipe = replace(RECIPE, decay=1e-12, decay_steps=4)
    first, second, steady = (
        START.train([example], each).weights["dense"]
        for each in (
            replace(recipe, epochs=1), replace(recipe, epochs=2), replace(RECIPE, epochs=1),
        )
    )  # fmt: skip
    np.testing.assert_array_equal(first, steady)
    np.testing.assert_allclose(second, first, atol=1e-9)


def test_a_pace_scales_the_rate_and_stops_the_training(example):
    paced = START.train([example], RECIPE, pace=lambda losses: (1, 1e-12, 0)[len(losses)])
    once = START.train([example], replace(RECIPE, epochs=1))
    assert len(paced.training["loss"]) == 2
    np.testing.assert_allclose(paced.weights["dense"], once.weights["dense"], atol=1e-9)


def test_unscored_samples_teach_nothing(example):
    scored, recipe = np.arange(len(example.force)) > 500, replace(RECIPE, epochs=1)
    dense = [
        START.train([replace(example, force=force, weight=scored)], recipe).weights["dense"]
        for force in (example.force, np.where(scored, example.force, 1e5), 2 * example.force)
    ]
    np.testing.assert_array_equal(dense[0], dense[1])
    assert (dense[0] != dense[2]).any()


def test_the_command_runs_a_plan_and_leaves_only_the_weights(
    example, tmp_path, monkeypatch, capsys
):
    def recipe(kind, epochs, seed):
        return Plan(START, [example], replace(RECIPE, epochs=epochs, seed=seed))

    monkeypatch.setattr(retrain, "recipe_of", lambda kind: recipe)
    assert main(["train", "--epochs", "2", "--out", str(tmp_path / "new.json")]) == 0
    assert "epoch 2/2" in capsys.readouterr().err
    assert [len(hl.load_network(path).training["loss"]) for path in tmp_path.iterdir()] == [2]


def test_progress_shows_a_bar_and_is_otherwise_silent(example, capsys):
    for progress in (False, True):
        START.train([example], replace(RECIPE, epochs=2), progress=progress)
        assert ("2/2" in capsys.readouterr().err) == progress


def test_the_fast_lstm_has_the_gradient_of_the_plain_one():
    rng = np.random.default_rng(0)
    U, drive, h, c = (rng.normal(size=shape) for shape in [(3, 12), (9, 2, 12), (2, 3), (2, 3)])

    def gradient(layer):
        def loss(U, drive):
            return (layer(U, drive, (h, c))[1] ** 3).sum()

        return jax.jit(jax.grad(loss, (0, 1)))(U, drive)

    for fast, plain in zip(gradient(fast_lstm), gradient(lstm), strict=True):
        np.testing.assert_allclose(fast, plain, atol=1e-5)


def test_an_epoch_plays_every_example_whole_and_in_order(example):
    whole = arrange(example, START, window=32)
    marked = [whole._replace(capacity=1000 * i + np.arange(256)[:, None]) for i in range(5)]
    epoch = list(batches(marked, 2, 32, np.random.default_rng(0)))
    ticks = np.concatenate([signals.capacity[..., 0] for signals, _ in epoch])
    assert set(ticks.ravel()) == {1000 * i + tick for i in range(5) for tick in range(256)}
    assert ((np.diff(ticks, axis=0) == 1) | (ticks[1:] % 1000 == 0)).all()
    np.testing.assert_array_equal([fresh for _, fresh in epoch], ticks[::32] % 1000 == 0)
