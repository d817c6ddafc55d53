import re
from dataclasses import replace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.compendium.in_process import run_cells


def test_a_users_record_that_also_trains_is_not_called_unseen(run_notebook, tmp_path, monkeypatch):
    def train(network, examples, recipe):  # nbval runs a real one, whose compilation is slow
        return replace(network, training={"loss": [4e6]})

    monkeypatch.setattr(type(hl.load_network()), "train", train)
    path = tmp_path / "run_$1_$2.dat"
    np.savetxt(path, np.sin(np.arange(400) / 8) * np.hanning(400))
    record = f"{path}, units=g, dt=0.01"
    run = run_notebook(
        "damper/training",
        training_records=[record],
        check_record=record,
        capacities_kN=[30.0],
        variants=1,
        epochs=1,
        seed=3,
    )
    assert "among the training records" in run.printed
    assert "outside the 13 to 23 kN" in run.printed
    assert not re.search("unseen|in view|lowered its loss", run.words)
    assert "neither trained on" not in run.words
    assert r"run_\$1_\$2" in run.words


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("training_records", []),
        ("training_records", "RSN160a"),
        ("capacities_kN", [13.0, 0.0]),
        ("variants", 1.5),
        ("epochs", 0),
        ("learning_rate", -1.0),
        ("seed", -1),
    ],
)
def test_an_impossible_value_is_refused_by_name_before_any_simulation(monkeypatch, name, value):
    monkeypatch.setattr(hl, "training_deformations", None)
    with pytest.raises(hl.InputError, match=name):
        run_cells("damper/training", {name: value})
