"""Say how a run differs from a committed reference run."""

import json
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..analysis.scores import label
from .formats import as_text
from .tables import Table, number


def differences(run: Path, reference: Path) -> str:
    if not (reference / "summary.csv").exists():
        raise InputError(f"{reference} has no summary.csv. Give --reference the reference folder.")
    ours, theirs = (
        pd.read_csv(folder / "summary.csv", keep_default_na=False, na_values={"mean": [""]})
        for folder in (run, reference)
    )
    for frame in (ours, theirs):  # one from 0.2 has no protocol
        protocols = frame.get("protocol", ["default"] * len(frame))
        frame["model"] = list(map(label, frame["model"].astype(str), protocols))
    both = ours.merge(theirs, "outer", ["dataset", "model", "metric"], suffixes=("", "_ref"))
    same = (both["mean"] == both["mean_ref"]) & (both["n"] == both["n_ref"])
    same |= both["mean"].isna() & both["mean_ref"].isna()

    def side(mean: float, n: float, verdict: str) -> str:
        return "absent" if pd.isna(mean) else f"{number(mean)} (n={n:.0f}) {verdict}".strip()

    rows = [
        [str(r.dataset), str(r.model), r.metric, side(r.mean, r.n, r.verdict)]
        + [side(r.mean_ref, r.n_ref, r.verdict_ref)]
        + ["" if pd.isna(gap := r.mean - r.mean_ref) else f"{gap:+.2g}"]
        for r in both[~same].itertuples()
    ]
    header = ["dataset", "model", "metric", "this run", "reference", "difference"]
    lines = [as_text(Table("Differences from the reference", header, rows))] * bool(rows)
    lines.append(f"{same.sum()} of {len(both)} figures are identical to the reference.")
    now, then = (json.loads((f / "provenance.json").read_text()) for f in (run, reference))
    for part in ("environment", "datasets", "models"):
        lines += [
            f"{name}: {value} here; {then[part][name]} in the reference"
            for name, value in now[part].items()
            if then[part].get(name, value) != value
        ]
    return "\n".join(lines)
