"""The default solvers between two hosts: what they send, and how much of it they hide."""

import json
import statistics
import subprocess

from harness import Bench, Command, Report, execute, median, on_ranks

SIDE = 4097
RATE = "200mbit"


def solvers(bench: Bench) -> dict[str, tuple[Command, Command]]:
    """A shorter and a longer run of each solver. They differ only in their iterations or stages."""
    options = ("--device", "cpu", "--threads", 1, "--no-files")
    nodes = f"grid.nodes=[{SIDE},{SIDE}]"

    def multigrid(tolerance: float) -> Command:
        return bench.heatwright(
            "chequerboard", [nodes, f"solve={{relative_tolerance={tolerance}}}"], *options
        )

    def stabilised(end: float) -> Command:
        material = ["material.plate.density=1", "material.plate.specific_heat=1"]
        time = f"time={{end={end}}}"
        return bench.heatwright("nafems-t4", [nodes, *material, time], *options)

    return {
        "multigrid iteration": (multigrid(1e-4), multigrid(1e-10)),
        "stabilised stage": (stabilised(2e-8), stabilised(2e-7)),
    }


def counted(bench: Bench, command: Command) -> Report:
    """The summary of a run on two ranks, with what the first of them has sent."""
    library = bench.scratch / "count_messages.so"
    counts = bench.scratch / "counts.json"
    subprocess.run(
        ["mpicc", "-shared", "-fPIC", "scripts/benchmark/count_messages.c", "-o", library], check=True
    )
    summary = execute(on_ranks(2, ["env", f"LD_PRELOAD={library}", f"MESSAGE_COUNTS={counts}", *command]))
    return {**summary, **json.loads(counts.read_text())}


def cluster(bench: Bench) -> None:
    """the messages of multigrid and of stabilised steps, and their waiting over a slow link (needs root)"""
    print(f"\n{SIDE}² on two hosts, at {RATE}/s\n")
    print(
        "| for each | messages | kB | collectives | ms | ms on the slow link | share spent waiting for halos |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, (shorter, longer) in solvers(bench).items():
        first = counted(bench, shorter)
        second = counted(bench, longer)
        more = second["iterations"] - first["iterations"]
        messages, size, collectives = (
            (second[key] - first[key]) / more for key in ("messages", "bytes", "collectives")
        )
        fast, slow = bench.in_turn(
            [["scripts/two-hosts", *longer], ["scripts/two-hosts", "--rate", RATE, *longer]]
        )
        times = [1e3 * median(reports, "solve_seconds") / second["iterations"] for reports in (fast, slow)]
        waiting = statistics.median(report["seconds"]["waiting"] / report["solve_seconds"] for report in slow)
        cells = [
            f"{messages:.1f}",
            f"{size / 1e3:.0f}",
            f"{collectives:.1f}",
            *(f"{time:.3g}" for time in times),
        ]
        print("|", " | ".join([name, *cells, f"{waiting:.1%}"]), "|", flush=True)
