"""The verdicts of the book's page for a referee."""

import runpy

import pandas as pd
import pytest

from hybridlab.files import checkout

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(checkout() / "book")
    claims = runpy.run_path(str(checkout() / "book/claims.py"))


@pytest.mark.parametrize(
    ("agrees", "expected"),
    [("yes yes", "**Yes**, 2 of 2"), ("yes no", "**Partly**, 1 of 2"), ("no no", "**No**, 0 of 2")],
)
def test_a_claim_is_yes_only_if_every_row_holds_whatever_its_words(agrees, expected):
    rows = pd.DataFrame({"agrees": agrees.split(), "records": "", "seed": "", "assumption": ""})
    assert claims["verdict"]({"proviso": "on one rig"}, rows)[0] == f"{expected}; on one rig"


def test_a_miss_with_a_stand_in_counts_too():
    columns = {"agrees": ["yes", "no"], "records": ["paper", "bundled"], "seed": "yn"}
    verdict = claims["verdict"](
        {"at_best": "On a par"}, pd.DataFrame(columns).assign(assumption="")
    )
    assert verdict == ["**Partly**, 1 of 2 (1 of 1 on its own records)", "50 %", ""]
