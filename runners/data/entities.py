"""Look for entities in a user's table: patients, customers or the like, each with several rows.

A random split puts an entity's rows on both of its sides, and a model then scores for recognising
it. Such a score says nothing of new entities.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...deploy.quantiles import effective_rows
from ...quoting import shell_flag
from ...rows import Rows
from ...table import personal
from ...table.cells import Cells
from ...table.kinds import Category, Ignored
from ...table.private import Private
from ...table.schema import Schema
from ...table.values import matches
from .dataset import Dataset
from .entity_probe import Probe
from .own import RawTable
from .repeating import repeating_sets
from .specs import EntitySummary
from .splits import groups_of

_MOST_ROWS = 300_000  # that are searched
_MOST_PROBES = 4
_CLOSE_TO_BEST_GAIN = 0.8  # candidates with this share of the best one's gain count as its equals
_LEAST_REPEATED_SHARE = 0.1  # of the rows, whose entity an earlier row has
_MOST_COLUMNS_NAMED = 6  # unless more are needed to tell the entities apart
_NEARLY_ALL = 0.9
_ROWS_FOR_A_FIRST_LOOK = 5_000
# Of the values that a column could have: see ``_filled_share``. Working days fill five sevenths.
_SPARSE_SHARE = 0.2
_FULL_SHARE = 0.65
# These two count values as Kish's effective sample size counts rows, so rare ones add little.
_LEAST_EVENNESS = 0.4  # the effective number of entities, over their number
_VALUES_OF_A_FINE_COLUMN = 20
_CODE = r"\D+\d+"  # P07


@dataclass(frozen=True, kw_only=True)
class _Evidence:
    """What a kind of candidate has to show. The less it looks like an entity, the more it needs."""

    fewest_entities: int
    least_error_ratio: float  # the probe's RMSE on new entities, over that on known ones


_OF_AN_ID = _Evidence(fewest_entities=8, least_error_ratio=1.1)
_OF_A_SET = _Evidence(fewest_entities=15, least_error_ratio=1.2)
_OF_A_CODE = _Evidence(fewest_entities=15, least_error_ratio=1.4)
_OF_A_MEASUREMENT = _Evidence(fewest_entities=20, least_error_ratio=1.4)
_PREFERENCE = (_OF_AN_ID, _OF_A_CODE, _OF_A_SET, _OF_A_MEASUREMENT)  # the plainest first


@dataclass(frozen=True, kw_only=True)
class _Candidate:
    columns: tuple[str, ...]
    entities: np.ndarray  # of the searched rows, numbered from 0 up
    needs: _Evidence

    @property
    def has_enough_repeats(self) -> bool:
        sizes = np.bincount(self.entities)
        repeated_share = 1 - len(sizes) / len(self.entities)
        has_enough_entities = np.sum(sizes > 1) >= self.needs.fewest_entities
        return bool(has_enough_entities and repeated_share >= _LEAST_REPEATED_SHARE)


def find_entities(dataset: Dataset, schema: Schema, raw: RawTable) -> EntitySummary | None:
    """The columns whose new entities a model would predict clearly worse than known ones.

    ``raw`` has the dataset's rows, with every column that may hold ids, even if it is left out.
    """
    positions = _searched_rows(dataset)
    rows = Rows(features=dataset.X, target=dataset.y).take(positions)
    names = [name for name in schema.used if personal.owner_of_ids(name) is None]
    attributes = rows.features[[name for name in names if name not in dataset.texts]]
    candidates = [
        *_id_columns(raw, schema, positions),
        *_column_sets(attributes),
        *_lone_measurements(attributes),
    ]
    probes = []
    for candidate in candidates:
        is_only_feature = len(dataset.features) == 1 and candidate.columns[0] in dataset.features
        if candidate.has_enough_repeats and not is_only_feature:  # a split by it would leave none
            probe = Probe.of(rows, candidate.entities)
            probes.append(_Probed(candidate=candidate, probe=probe))

    chosen = _most_flattering(probes)
    if chosen is None:
        return None
    if chosen.needs is _OF_A_SET:
        columns = _without_spare_columns(dataset.table[list(chosen.columns)])
        count = groups_of(dataset.table[list(columns)]).max() + 1
        return EntitySummary(columns=columns, count=count)
    (name,) = chosen.columns
    count = len(Cells(raw.cells[name], raw.reading).rows_by_text)
    return EntitySummary(columns=(name,), count=count, noun=personal.owner_of_ids(name) or "entity")


def entity_warning(entities: EntitySummary, *, from_file: bool) -> str:
    """Name the columns, and say how to ask for either split alone."""
    columns: str | list[str] = list(entities.columns)
    if len(columns) == 1:
        columns = columns[0]
    by_entity = f'split="group", split_column={columns!r}'
    at_random = 'split="random"'
    if from_file:
        flags = [shell_flag("--split-column", name) for name in entities.columns]
        by_entity = " ".join(["--split group", *flags])
        at_random = "--split random"
    plural = entities.plural
    return (
        f"Warning: The rows belong to {entities.description}, and a model can score by recognising "
        f"them. So scores are given for known {plural} and for new ones. If all later rows will be "
        f"of known {plural}, use {at_random}. To train for new ones, use {by_entity}"
    )


def _searched_rows(dataset: Dataset) -> np.ndarray:
    """Shuffled positions, without exact copies: those stay in one fold anyway."""
    positions = np.random.RandomState(0).permutation(len(dataset.y))[:_MOST_ROWS]
    used = dataset.table[[*dataset.features, dataset.target]].iloc[positions]
    is_copy = pd.util.hash_pandas_object(used, index=False).duplicated().to_numpy()
    return positions[~is_copy]


def _id_columns(raw: RawTable, schema: Schema, positions: np.ndarray) -> Iterator[_Candidate]:
    """Columns that are named as ids, and other codes. A city or a product type is neither."""
    for name in raw.cells:
        kind = schema.columns[name]
        is_id = personal.owner_of_ids(name) is not None
        may_be_code = isinstance(kind, Category | Private | Ignored)
        if not is_id and (not may_be_code or personal.is_named_as_thing(name)):
            continue
        cells = Cells(raw.cells[name].iloc[positions], raw.reading)
        try:
            values = cells.candidates
        except TypeError:  # it holds lists or dicts, and is left out
            continue

        is_hidden = isinstance(kind, Private) or kind == Ignored(reason="an identifier")
        if is_id:
            needs = _OF_AN_ID
        elif is_hidden or matches(cells.sample, _CODE).all():
            needs = _OF_A_CODE
        else:
            continue
        entities, distinct = pd.factorize(cells.spread(values))
        is_missing = entities < 0  # such a row is an entity of its own
        entities[is_missing] = len(distinct) + np.arange(is_missing.sum())
        yield _Candidate(columns=(name,), entities=entities, needs=needs)


def _lone_measurements(attributes: pd.DataFrame) -> Iterator[_Candidate]:
    """Numbers that repeat evenly, though they are too fine to repeat by chance: an exact income."""
    for name, column in attributes.items():
        if not _is_measurement(column) or column.iloc[:_ROWS_FOR_A_FIRST_LOOK].is_unique:
            continue
        entities = groups_of(column.to_frame())
        sizes = np.bincount(entities)
        is_even = effective_rows(sizes) >= _LEAST_EVENNESS * len(sizes)
        if is_even and _filled_share(column) <= _SPARSE_SHARE:
            yield _Candidate(columns=(str(name),), entities=entities, needs=_OF_A_MEASUREMENT)


def _is_measurement(column: pd.Series) -> bool:
    return column.dtype.kind in "fM" and not personal.is_named_as_thing(str(column.name))


def _filled_share(column: pd.Series) -> float:
    """How many of the values occur that its range and its smallest step allow, as a share."""
    steps = column.dropna().drop_duplicates().sort_values().diff().dropna()
    if len(steps) == 0:
        return 1.0
    return float(steps.min() / steps.mean())


def _column_sets(attributes: pd.DataFrame) -> Iterator[_Candidate]:
    for columns in repeating_sets(attributes):
        values = attributes[list(columns)]
        entities = groups_of(values)
        if _is_ordinary_category(values, entity_count=entities.max() + 1):
            continue
        if not _are_natural_combinations(values, entities):
            yield _Candidate(columns=columns, entities=entities, needs=_OF_A_SET)


def _are_natural_combinations(values: pd.DataFrame, entities: np.ndarray) -> bool:
    """Whether these are coarse columns, of which a few usual combinations fill most of the rows."""
    sizes = np.bincount(entities)
    if effective_rows(sizes) >= _LEAST_EVENNESS * len(sizes):
        return False
    counts = [column.value_counts(dropna=False).to_numpy() for _, column in values.items()]
    return max(map(effective_rows, counts)) < _VALUES_OF_A_FINE_COLUMN


def _is_ordinary_category(values: pd.DataFrame, *, entity_count: int) -> bool:
    """Whether the set is one category or scale with its groupings: city and state, hour and shift.

    A shop with its area and its staff is more than that: it has measurements of its own.
    """
    value_counts = values.nunique()
    finest = str(value_counts.idxmax())
    if value_counts[finest] < _NEARLY_ALL * entity_count:
        return False
    column = values[finest]
    if _is_measurement(column) and _filled_share(column) < _FULL_SHARE:
        return False
    others = values.drop(columns=finest)
    has_measurement = (others.select_dtypes("float").nunique() > 2).any()
    return not (others.shape[1] >= 2 and has_measurement)


@dataclass(frozen=True, kw_only=True)
class _Probed:
    candidate: _Candidate
    probe: Probe


def _most_flattering(probes: list[_Probed]) -> _Candidate | None:
    """Return the candidate whose entities a model gains most by recognising, if any passes.

    The forest is fitted only for the few candidates that best predict the target by themselves.
    """
    promise = [probed.probe.ratio_without_features() for probed in probes]
    order = [number for number in np.argsort(promise)[::-1] if promise[number] > 1]
    # Ids go first. Each column of a set can pass for a lone measurement, so those go last.
    order.sort(key=lambda number: probes[number].candidate.needs is not _OF_AN_ID)
    order.sort(key=lambda number: probes[number].candidate.needs is _OF_A_MEASUREMENT)

    passed = []
    gains = []  # the share of the squared error that knowing the entity removes
    for number in order[:_MOST_PROBES]:
        candidate = probes[number].candidate
        ratio = probes[number].probe.error_ratio()
        if ratio >= candidate.needs.least_error_ratio:
            passed.append(candidate)
            gains.append(1 - ratio**-2)
    if not passed:
        return None
    least_gain = _CLOSE_TO_BEST_GAIN * max(gains)
    close = [candidate for candidate, gain in zip(passed, gains, strict=True) if gain >= least_gain]
    return min(close, key=_order_of_preference)


def _order_of_preference(candidate: _Candidate) -> tuple[int, int]:
    """Prefer the plainest kind, and then fewer and larger entities, which make the safer split."""
    return _PREFERENCE.index(candidate.needs), int(candidate.entities.max())


def _without_spare_columns(values: pd.DataFrame) -> tuple[str, ...]:
    """Shorten a long set by the columns that tell no further entities apart."""
    names = list(values.nunique().sort_values(ascending=False, kind="stable").index)
    entity_count = groups_of(values).max() + 1
    kept = names[:_MOST_COLUMNS_NAMED]
    entities = groups_of(values[kept])
    for name in names[_MOST_COLUMNS_NAMED:]:
        if entities.max() + 1 == entity_count:
            break
        finer = groups_of(pd.DataFrame({"entity": entities, "value": values[name]}))
        if finer.max() > entities.max():
            kept.append(name)
            entities = finer
    return tuple(name for name in values if name in kept)
