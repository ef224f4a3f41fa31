"""Damaged tables for the parsers that we wrote. `python -m tests.fuzzing SECONDS [FIRST SEED]`"""

import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from tabtranselu import InputError
from tabtranselu.runners.data.labelled import read_own
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.files.formats import TableFile
from tabtranselu.runners.files.options import ReadOptions
from tabtranselu.table.reading import Reading
from tabtranselu.table.schema import KINDS

CELLS = [
    lambda r: f"{r.uniform(-1e4, 1e4):,.2f}",
    lambda r: str(r.randrange(40)).zfill(r.choice([1, 1, 2])),
    lambda r: f"{r.randrange(99)}{r.choice(['%', ' kg', ' €', 'e3', ' km/h', ',5'])}",
    lambda r: f"{r.randrange(1, 29):02}/{r.randrange(1, 13):02}/{r.choice([24, 1999])}",
    lambda r: (
        f"2024-03-{r.randrange(1, 32):02}T{r.randrange(24):02}:30"
        + r.choice(["Z", "+09:00", " CET"])
    ),
    lambda r: f"{r.randrange(1, 29)} {r.choice(['Mar', 'June'])} {r.randrange(10, 99)}",
    lambda r: f"{r.randrange(1, 13)}:{r.randrange(60):02} {r.choice(['am', 'PM'])}",
    lambda r: f"{r.randrange(9)} days {r.randrange(24):02}:00:00",
    lambda r: r.choice(["True", "false", "NA"]),
    lambda r: r.choice(["AA", "Aa", "é", "?", "Total"]),
    lambda r: " ".join(r.choices(["sea", "view", "flat", "old", "海"], k=5)),
]
PIECES = [
    *"\"',;\t\n\r\0%{}\\-+.:/ eE0()$",
    "\ufeff",
    "９",
    "٣",
    "²",
    "İ",
    "inf",
    "nan",
    "9" * 30,
    "1e999",
]
PIECES += [
    "0000",
    "@data",
    "@attribute z date yy",
    "Total",
    " " * 99,
    "x" * 3000,
    "T99",
    "+99:99",
    "\x85",
]


def damaged(r, text):
    for _ in range(r.choice([0, 1, 1, 2, 5, 20])):
        place = r.randrange(len(text) + 1)
        text = text[:place] + r.choice(PIECES) + text[place + r.choice([0, 0, 1, 4]) :]
    return text


def attempt(seed, folder):
    """Train's reading of one damaged file, then predict's of another. Anything else raises."""
    r = random.Random(seed)
    makers, suffix = r.choices(CELLS, k=r.randint(1, 3)), r.choice(["csv", "csv", "arff"])
    names, separator = [f"c{i}" for i in range(len(makers))], r.choice(",;\t")
    kinds = [r.choice(["string"] * 8 + ["numeric", "date dd/MM/yy"]) for _ in names]

    def write():
        rows = [
            [make(r) for make in makers] + [r.choice("01")]
            for _ in range(r.choice([2, 9, 25, 25, 25]))
        ]
        rows = [[damaged(r, cell) if r.random() < 0.005 else cell for cell in row] for row in rows]
        if suffix == "csv":
            text = pd.DataFrame(rows, columns=[*names, "y"]).to_csv(
                index=False, sep=separator, escapechar="\\"
            )
        else:
            text = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(names, kinds, strict=True))
            text += "@attribute y {0,1}\n@data\n" + "\n".join(
                ",".join(map(repr, row)) for row in rows
            )
        content = (damaged(r, text) if r.random() < 0.2 else text).encode()
        (folder / f"t.{suffix}").write_bytes(content if r.random() < 0.97 else r.randbytes(99))
        return folder / f"t.{suffix}"

    read = {"types": {"c0": r.choice(list(KINDS))} if r.random() < 0.3 else {}}
    read |= {"missing": ["-1", "NA"]} if r.random() < 0.1 else {}
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            spec = DatasetSpec(
                name="t", path=str(write()), target=r.choice(["y"] * 5 + ["c0"]), read=read
            )
            own = read_own(spec, SplitSpec())
            schema = own.schema.fitted(own.dataset.table)
            makers[0] = r.choice([makers[0]] * 3 + [r.choice(CELLS)])
            for chunk in TableFile(write(), ReadOptions()).chunks():
                features = schema.features(schema.read(chunk, Reading()))
                assert len(features) == len(chunk)
                assert not np.isinf(features.select_dtypes("number")).any(axis=None)
    except InputError as error:
        assert len(str(error)) < 1500
        return "refused"
    return "read"


if __name__ == "__main__":
    end, outcomes, slowest = time.monotonic() + float(sys.argv[1]), Counter(), 0.0
    with tempfile.TemporaryDirectory() as name:
        for case in range(int(sys.argv[2]) if sys.argv[2:] else 100, 10**9):
            if (start := time.monotonic()) > end:
                break
            try:
                outcomes[attempt(case, Path(name))] += 1
            except Exception as error:
                places = [
                    f
                    for f in traceback.extract_tb(error.__traceback__)
                    if "site-pack" not in f.filename
                ]
                if not outcomes[
                    fault := f"{type(error).__name__} at {places[-1].filename}:{places[-1].lineno}"
                ]:
                    print(f"seed {case}: {fault}: {error!s:.200}", flush=True)
                outcomes[fault] += 1
            slowest = max(slowest, time.monotonic() - start)
    print(dict(outcomes), f"slowest {slowest:.1f} s")
    sys.exit(len(set(outcomes) - {"read", "refused"}) > 0)
