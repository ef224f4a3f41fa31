"""Run the usual benchmarks, or the named ones: ``python -m benchmarks [PART ...] [--seeds N]``."""

import argparse
import warnings
from collections.abc import Callable

from tabtranselu.engine import library
from tabtranselu.runners import environment

from . import cores, entities, idle, marks, promises, release, rival, scale, serving, speed

# These run if no part is named, and give the figures in docs/speed.md.
USUAL_PARTS: dict[str, Callable[[], None]] = {
    "fit": speed.fit,
    "catboost": rival.catboost,
    "cores": cores.cores,
    "tables": scale.tables,
    "wide": scale.wide,
    "records": scale.records,
    "requests": serving.requests,
    "memory": serving.memory,
    "cuda": speed.cuda,
}
PARTS = USUAL_PARTS | {
    "csv": release.csv,
    "predict": release.predict,
    "again": release.again,
    "intervals": serving.intervals,
    "marks": marks.marks,
    "entities": entities.entities,
}
# These are given the seeds to run.
SEEDED_PARTS: dict[str, Callable[[list[int]], None]] = {
    "idle": idle.idle,
    "table2": release.table2,
    "table2_plain": speed.table2_plain,
}
FIRST_SEED = 100  # lower seeds are kept for reported figures


def main() -> None:
    all_parts = [*PARTS, *SEEDED_PARTS, "promises"]
    choices = ", ".join(all_parts)
    usual = ", ".join(USUAL_PARTS)
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("parts", nargs="*", help=f"any of {choices} (default: {usual})")
    seeded = ", ".join([*SEEDED_PARTS, "promises"])
    parser.add_argument("--seeds", type=int, default=10, help=f"how many seeds to run: {seeded}")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="0 to report figures")
    parser.add_argument("--model", help="for promises: a model's name (default: the recipe)")
    parser.add_argument("--jobs", type=int, default=-1, help="for promises: how many processes")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in all_parts:
            parser.error(f"unknown part {part}; choose from {choices}")
    if arguments.seeds < 1:
        parser.error("--seeds must be 1 or more")

    warnings.filterwarnings("ignore", module="sklearn")
    print(*environment.hardware().values(), f"compiled kernels: {library.available()}", sep="; ")
    seeds = list(range(arguments.first_seed, arguments.first_seed + arguments.seeds))
    for part in arguments.parts or USUAL_PARTS:
        if part == "promises":
            promises.promises(seeds, model=arguments.model, jobs=arguments.jobs)
        elif part in SEEDED_PARTS:
            SEEDED_PARTS[part](seeds)
        else:
            PARTS[part]()


if __name__ == "__main__":
    main()
