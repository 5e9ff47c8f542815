"""Core-seconds per kept view, beside plain Cycles at the same error.

Each case has one core to itself, and as many cases run at once as there are cores.
"""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed.cases import list_cases
from benchmarks.speed.measuring import measure_case, silence_blender
from benchmarks.speed.results import format_quality_table, format_speed_table, format_stage_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="the directory that contains white_room.glb and the others")
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose name holds one of these")
    parser.add_argument("--windows", type=int, help="scored windows a case; 8 or 12 unless given")
    parser.add_argument("--quality-only", action="store_true", help="do not time plain Cycles")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"), help="for tables, crops and runs")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    cases = [
        case for case in list_cases(options.scenes.resolve()) if any(w in case.name for w in options.only)
    ]

    cores, spawn = os.sched_getaffinity(0), multiprocessing.get_context("spawn")
    with (
        spawn.Manager() as manager,
        ProcessPoolExecutor(len(cores), spawn, silence_blender, max_tasks_per_child=1) as pool,
    ):
        free_cores = manager.Queue()
        for core in cores:
            free_cores.put(core)
        results = []
        for future in [pool.submit(measure_case, case, options, free_cores) for case in cases]:
            results.append(future.result())
            tables = "\n\n".join(
                table(results) for table in (format_speed_table, format_quality_table, format_stage_table)
            )
            (options.out / "tables.md").write_text(tables + "\n")
            (options.out / "ladders.txt").write_text("\n".join(map(repr, results)))
            print(f"Measured {results[-1].case.name}", file=sys.stderr)
    print(tables)


if __name__ == "__main__":
    main()
