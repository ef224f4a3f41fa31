"""``sync``: fill or repair the MLflow store from the records."""

from argparse import Namespace
from collections import defaultdict

from ..analysis.results import Results, gathered
from ..records import keys
from ..reporting import report as reporting
from ..tracking.tracker import Tracker
from .selection import chosen


def sync(args: Namespace) -> int:
    store, experiments = chosen(args.experiments, allow_none=True)
    listed = keys.experiment_keys(*experiments)
    loose = defaultdict(list)  # from earlier commands, or copied from another machine
    for key in () if args.experiments else set(store.all_keys()) - listed:
        if record := store.read(key):
            loose[record.experiment].append(record)
    work = [(gathered(name, records), False) for name, records in loose.items()]
    for experiment, summary in work + [(experiment, True) for experiment in experiments]:
        results, tracker = Results(experiment, store), Tracker(store.folder, experiment.name)
        if summary and not (store.folder / experiment.name / "report.html").exists():
            reporting.write(results)
        tracker.log(results, summary)
        if tracker.failed:
            return 1
        print(f"{experiment.name}: {sum(len(r.records) for r in results.cells)} trials in MLflow.")
    return 0
