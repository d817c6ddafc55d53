"""The networks' errors in twelve records with eight seeds each, into quiet-tails.csv.

It needs `hybridlab fetch`, and a minute.
"""

from hybridlab.compendium.notebooks import to_rebuild
from quiet_tails_runs import STORED, cases, errors_of
from stored_cases import rebuild

rebuild(to_rebuild(STORED), cases(23.0, range(8)), errors_of)
