"""``report``: rebuild tables and reports from the records, with no training."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from .. import environment
from ..analysis import scores
from ..analysis.joining import gathered, joined
from ..analysis.results import Results
from ..data.specs import SplitSpec
from ..records import keys
from ..records.specs import Experiment
from ..records.store import Store
from ..reporting import reference
from ..reporting.names import Names
from ..reporting.report import Report, publish
from ..trials.settings import Settings
from .selection import chosen


def report(args: Namespace) -> int:
    store = Store(environment.results_folder())
    experiments = chosen(store, args.experiments, allow_none=args.all)
    if args.all:
        experiments = [experiment_of_all_records(store)]
    if args.join is not None:
        experiments = [_store_joined(experiments, store, name=args.join)]
    blend = None
    if args.blend is not None:
        blend = [name.strip() for name in args.blend.split(",") if name.strip()]

    for experiment in experiments:
        print(rebuild(experiment, store, against=args.against, blend=blend).text)
        if args.reference:
            print()
            print(differences(experiment, store, reference_folder=args.reference))
    return 0


def experiment_of_all_records(store: Store) -> Experiment:
    records = [store.read(key) for key in store.all_keys()]
    return gathered("all", [record for record in records if record is not None])


def _store_joined(parts: Sequence[Experiment], store: Store, *, name: str) -> Experiment:
    checked_name = Settings.with_defaults(split=SplitSpec(), name=name).name
    if len(parts) < 2:
        raise InputError(
            "--join needs two experiments and a name, as in: report first second --join both"
        )
    experiment = joined(checked_name, parts)
    if name in store.experiment_names():
        _check_nothing_is_dropped(store.experiment(name), experiment)
    store.write_experiment(experiment)
    return experiment


def _check_nothing_is_dropped(earlier: Experiment, replacement: Experiment) -> None:
    kept = {(cell.dataset, cell.model) for cell in replacement.cells}
    for cell in earlier.cells:
        if (cell.dataset, cell.model) not in kept:
            raise InputError(
                f"--join would replace the experiment {earlier.name}, and drop its {cell.model} on "
                f"{cell.dataset}. Choose another name, or list {earlier.name} among the parts."
            )


def rebuild(
    experiment: Experiment,
    store: Store,
    *,
    against: str | None = None,
    blend: Sequence[str] | None = None,
) -> Report:
    """Write the experiment's report again.

    ``against`` names the model that the others are compared with. ``blend`` adds a blend of these
    models, or of all if it is empty. By default both are as the experiment's command had them.
    """
    if against:
        experiment = experiment.model_copy(update={"against": against})
    if blend is not None:
        experiment = experiment.model_copy(update={"blend": tuple(blend)})
        experiment.check_blend()
    results = Results(experiment, store)
    if against:
        _check_against(results)

    stale_models = {cell.model for cell in experiment.cells if keys.today(cell).code != cell.code}
    warnings = []
    if stale_models:
        names = Names(experiment, readable=True)
        listed = ", ".join(sorted(names.model(model) for model in stale_models))
        warnings.append(
            f"Code or libraries have changed since these were run: {listed}. Run the experiment "
            "again to update them."
        )
    return publish(results, extra_warnings=warnings)


def _check_against(results: Results) -> None:
    all_scores = scores.with_reference(results)
    if scores.against(results, all_scores):
        return
    experiment = results.experiment
    models = ", ".join(dict.fromkeys([*results.models, *all_scores.rows["label"]]))
    raise InputError(
        f"{experiment.name} has no model {experiment.against!r}. Choose from: {models}."
    )


def differences(experiment: Experiment, store: Store, *, reference_folder: Path) -> str:
    """Compare the report with a reference. The folder holds that, or one for each experiment."""
    if not (reference_folder / "trials.csv").exists():
        reference_folder = reference_folder / experiment.name
    return reference.differences(store.folder / experiment.name, reference_folder)
