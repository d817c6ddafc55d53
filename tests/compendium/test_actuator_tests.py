import pytest

import hybridlab as hl
from actuator_records import read_actuator_test


def read(tmp_path, text):
    (tmp_path / "test.csv").write_text(text)
    return read_actuator_test(tmp_path / "test.csv")


def test_columns_are_found_by_name(tmp_path):
    command, position, dt = read(tmp_path, "Position (mm);time;command\n1;0,5;2\n3;0,75;4\n5;1;6\n")
    assert (list(command), list(position), dt) == ([2e-3, 4e-3, 6e-3], [1e-3, 3e-3, 5e-3], 0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time (ms),command,position\n0,1,1\n1,2,2\n", "time is in ms"),
        ("time,command,position\n0,1,1\n1,2,2\n2,2,2\n4,2,2\n", "even steps"),
        ("time,command\n0,1\n1,2\n", "position"),
        ("time,command,position\n", "two rows"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(hl.InputError, match=cause):
        read(tmp_path, text)
