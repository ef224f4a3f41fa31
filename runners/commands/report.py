"""``report``: rebuild tables and reports from the records, with no training."""

from argparse import Namespace

from ...errors import InputError
from ..analysis.results import Results, gathered
from ..records import keys
from ..reporting import reference
from ..reporting import report as reporting
from .selection import chosen


def report(args: Namespace) -> int:
    store, experiments = chosen(args.experiments, allow_none=args.all)
    if args.all:
        experiments = [gathered("all", [r for key in store.all_keys() if (r := store.read(key))])]
    for experiment in experiments:
        if args.against:
            experiment = experiment.model_copy(update={"against": args.against})
        if args.blend is not None:
            blend = tuple(filter(None, map(str.strip, args.blend.split(","))))
            experiment = experiment.model_copy(update={"blend": blend})
            experiment.check_blend()
        results = Results(experiment, store)
        if args.against and not results.against:
            raise InputError(f"{experiment.name} has no model {args.against!r}: {results.models}.")
        stale = sorted(
            {cell.model for cell in experiment.cells if keys.today(cell).code != cell.code}
        )
        note = f"Code or libraries have changed since these were run: {', '.join(stale)}."
        print(reporting.publish(results, extra_warnings=(note,) * bool(stale)).text)
        if args.reference:
            folder = args.reference
            folder = folder if (folder / "summary.csv").exists() else folder / experiment.name
            print(reference.differences(store.folder / experiment.name, folder))
    return 0
