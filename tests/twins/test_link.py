import numpy as np
import pytest

import hybridlab as hl

DT = 1 / 1024
X = 0.01 * np.sin(np.arange(400) / 30)


@pytest.mark.parametrize(("late", "last"), [(0, None), (7, None), (0, 0), (20, 150), (90, 30)])
def test_a_link_delivers_the_same_readings_live_and_afterwards(late, last):
    link, emulator = hl.Link(late * DT, last and last * DT), hl.load_damper("emulator")
    test, device = emulator.substructure().impose(X, DT), link.attach(emulator.substructure())
    steps = [(device.step(X[i : i + 1], DT), device.readings[0]) for i in range(len(X))]
    force, arrived = np.transpose(steps)
    np.testing.assert_array_equal(force, test.measured_force)  # the structure feels no delay
    np.testing.assert_array_equal(arrived, link.received(test).measured_force)
    end = len(X) - 1 if last is None else last
    assert arrived[-1] == force[max(end - late, 0)]


@pytest.mark.filterwarnings("ignore:the twin")  # as it must be, with its link cut
def test_a_twin_behind_a_sound_link_runs_as_without_one():
    ground, runs = hl.ground_motion(hl.load_record("Gilroy"))[2500:4500], []
    for link in (None, hl.Link(), hl.Link(cut=0.0)):
        device = hl.load_damper("emulator").substructure(23e3, seed=0)
        device = link.attach(device) if link else device
        runs.append(hl.shake_frame(ground, [device, hl.load_network().substructure(23e3, device)]))
    np.testing.assert_array_equal(runs[0].sway, runs[1].sway)
    assert abs(runs[2].damper2_force - runs[0].damper2_force).max() > 100
    assert runs[2].evidence == "emulated"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: hl.Link(delay=-0.01), "delay"),
        (lambda: hl.Link(cut=np.nan), "cut"),
        (lambda: hl.Link().attach(hl.load_damper("emulator")), "substructure"),
        (lambda: hl.Link().received({"measured_force": X}), "Dataset"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(hl.InputError, match=cause):
        make()
