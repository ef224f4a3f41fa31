"""On which of the public tables ``compare`` and ``fit`` find entities, and how long they look."""

import time

from tabtranselu.runners.data import labelled
from tabtranselu.runners.data.loading import UnavailableError
from tabtranselu.runners.data.own import FRAME
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.files.options import ReadOptions
from tabtranselu.runners.trials import config

from .measuring import dataset, show


def entities() -> None:
    """Each table is read as a user's would be, with the columns that its config drops left out."""
    with config.composer() as composer:
        names = composer.options("dataset")
    alarms = []
    searches = []
    for name in names:
        try:
            pinned = dataset(name)
        except UnavailableError:
            show(name, "unavailable")
            continue
        unused = set(pinned.table) - {*pinned.features, pinned.target}
        spec = DatasetSpec(
            name=name,
            path=FRAME,
            target=pinned.target,
            task=pinned.task,
            read=ReadOptions(types=dict.fromkeys(unused, "ignore")),
        )
        start = time.process_time()
        labelled.own_frame(pinned.table, spec, SplitSpec())
        middle = time.process_time()
        table = labelled.own_frame(pinned.table, spec, SplitSpec(), finds_entities=True)
        seconds_to_read = middle - start
        searches.append(max(time.process_time() - middle - seconds_to_read, 0.0))

        finding = "none"
        if table.entities is not None:
            finding = table.entities.summary.description
            alarms.append(name)
        show(f"{name}, {len(pinned.table):,} rows", f"{searches[-1]:.1f} s  {finding}")
    show("Tables with entities", f"{len(alarms)} of {len(searches)}: {', '.join(alarms)}")
    show("The longest search", f"{max(searches):.1f} processor seconds")
