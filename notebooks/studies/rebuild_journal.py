"""The journal study's runs at its defaults, with either edition of the records, into journal.csv.

It needs `hybridlab fetch`, and a minute.
"""

from hybridlab.compendium.notebooks import to_rebuild
from journal_runs import STORED, errors_of, journal_cases, tail_cases
from stored_cases import rebuild

cases = []
for records in ("bundled", "paper"):
    cases += journal_cases(records, 1, 23.0, 0) + tail_cases(records, 1, 23.0, range(4))
rebuild(to_rebuild(STORED), cases, errors_of)
