"""``python -m benchmarks [PART ...] [--seeds N]``"""

import argparse
import warnings
from collections.abc import Callable

from tabtranselu.engine import library
from tabtranselu.runners import environment

from . import cores, release, rival, scale, serving, speed

parser = argparse.ArgumentParser(prog="make bench ARGS=")
parts: dict[str, Callable[[], None]] = {
    "tables": scale.tables,
    "wide": scale.wide,
    "csv": release.csv,
    "predict": release.predict,
    "again": release.again,
    "records": scale.records,
    "requests": serving.requests,
    "memory": serving.memory,
    "intervals": serving.intervals,
    "cuda": speed.cuda,
    "fit": speed.fit,
    "cores": cores.cores,
    "catboost": rival.catboost,
    "table2": lambda: speed.table2(args.seeds),
}
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
parser.add_argument("--seeds", type=int, default=10, help="for table2")
args: argparse.Namespace = parser.parse_args()
if unknown := set(args.parts) - set(parts):
    parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(parts)}")
warnings.filterwarnings("ignore", module="sklearn")
print(*environment.hardware().values(), f"compiled kernels: {library.available()}", sep="; ")
for part in args.parts or parts:
    parts[part]()
