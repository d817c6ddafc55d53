"""Run the campaigns of the notebook studies/fewer_specimens, into fewer-specimens*.csv."""

from tqdm import tqdm

from campaign_studies import RELIABILITY
from fewer_specimens_runs import RIG, SETTINGS, STORED, Comparison, joined
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write

TARGETS = [to_rebuild(name) for name in STORED]
FIRST = 200  # the library's methods were developed on lower seeds

study, seeds = Comparison(), {RIG: 5} | dict.fromkeys(RELIABILITY, 1)
runs = [
    (problem, setting, seed)
    for problem, settings in SETTINGS.items()
    for setting in settings
    for seed in range(FIRST, FIRST + seeds.get(problem, 20))
]
tables = joined([study.run(*run) for run in tqdm(runs, unit="campaign")])
for target, table in zip(TARGETS, tables, strict=True):
    with atomic_write(target) as draft:
        table.to_csv(draft, index=False, float_format="%.5g", lineterminator="\n")
