"""Running programs in turn, and reporting medians."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str]
Report = dict[str, Any]

BUILDS = {
    "jacobi_mpi": "mpicc -O3 -march=native -ffp-contract=off scripts/baselines/jacobi_mpi.c -lm",
    "steady_hypre": "mpicc -O3 -I/usr/include/hypre scripts/baselines/steady_hypre.c -lHYPRE -lm",
    "image_hypre": "mpicc -O3 -I/usr/include/hypre scripts/baselines/image_hypre.c -lHYPRE -lm",
    "jobs_explicit": "cc -O3 -march=native scripts/baselines/jobs_explicit.c -lm",
    "jobs_cholesky": "cc -O3 -march=native -I/usr/include/suitesparse scripts/baselines/jobs_cholesky.c -lcholmod -lm",
    "empty_cuda": "nvcc -arch=native scripts/baselines/empty_cuda.cu",
    "jacobi_cuda": "nvcc -O3 -arch=native -fmad=false scripts/baselines/jacobi_cuda.cu",
}


def execute(command: Command) -> Report:
    """The JSON that a command prints, with its `wall_seconds` and the `peak_bytes` of its largest process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        # A tolerance that is too small to meet ends with 3.
        if process.returncode not in (0, 3):
            sys.exit(f"{shlex.join(command)} failed:\n{log.read()}")
        return {**json.load(output), "wall_seconds": seconds, "peak_bytes": usage.ru_maxrss * 1024}


def median(reports: Sequence[Report], key: str) -> float:
    return statistics.median(float(report[key]) for report in reports)


def print_gpu() -> None:
    subprocess.run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], check=True)


def on_ranks(ranks: int, command: Command) -> Command:
    return ["mpirun", "-n", str(ranks), *command]


@dataclass
class Bench:
    program: str
    repeat: int
    cores: int
    scratch: Path
    # The processor that the baselines are compiled for, as GCC names it.
    architecture: str = "native"

    def baseline(self, name: str, *arguments: object) -> Command:
        """A baseline's command line. It is built when first asked for."""
        path = self.scratch / name
        if not path.exists():
            build = BUILDS[name].replace("-march=native", f"-march={self.architecture}")
            subprocess.run([*build.split(), "-o", path], check=True)
        return [str(path), *map(str, arguments)]

    def heatwright(self, case: str, settings: Sequence[str], *options: object) -> Command:
        overrides = [word for setting in settings for word in ("--set", setting)]
        run = [self.program, "run", f"inputs/{case}.toml", "--json", "--overwrite"]
        return [*run, "--out", str(self.scratch / "out"), *overrides, *map(str, options)]

    def in_turn(
        self, commands: Sequence[Command], run: Callable[[Command], Report] = execute
    ) -> list[list[Report]]:
        """Each command's reports. They take turns, so that a slow spell of the machine hits them alike."""
        rounds = [[run(command) for command in commands] for _ in range(self.repeat)]
        return [list(reports) for reports in zip(*rounds, strict=True)]

    def compare(
        self,
        title: str,
        baseline: Command,
        ours: dict[str, Command],
        nodes: int,
        key: str = "updates_per_second",
    ) -> list[list[Report]]:
        """Prints how many times faster than `baseline` each of `ours` is: the median of the rounds' ratios.

        It returns each command's reports, the baseline's first.
        """
        commands = [baseline, *ours.values()]
        reports = self.in_turn(commands)
        print(
            f"\n{title}\n\n| | seconds | iterations | G updates/s | bytes a node | ratio |\n|---|---|---|---|---|---|"
        )
        for name, command, mine in zip(["baseline", *ours], commands, reports, strict=True):
            ratios = [own[key] / theirs[key] for own, theirs in zip(mine, reports[0], strict=True)]
            ratio = statistics.median(ratios) ** (-1 if key == "solve_seconds" else 1)
            rate = f"{median(mine, key) / 1e9:.4g}" if key == "updates_per_second" else ""
            ranks = int(command[2]) if command[0] == "mpirun" else 1
            cells = [f"{median(mine, 'solve_seconds'):.3g}", mine[0]["iterations"], rate]
            cells += [f"{ranks * median(mine, 'peak_bytes') / nodes:.1f}", f"{ratio:.2f}"]
            print("|", " | ".join([name, *map(str, cells)]), "|", flush=True)
        return reports
