"""The everyday transients of inputs/jobs, with default settings, beside programs written for one job each."""

import statistics
from collections.abc import Sequence

from harness import Bench, Command, Report, median, print_gpu

# Each job's peer, and the job that the peer runs. The two graded jobs have no peer of their own.
PEERS = {
    "fire": ("jobs_explicit", "fire"),
    "freeze": ("jobs_explicit", "freeze"),
    "weld": ("jobs_explicit", "weld"),
    "weather": ("jobs_cholesky", "weather"),
    "chip": ("jobs_cholesky", "chip"),
    "warm-up": ("jobs_cholesky", "warm-up"),
    "beam": ("jobs_cholesky", "weather"),
    "ground": ("jobs_cholesky", "weather"),
}
ONE_THREAD = ("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
ONE_CORE = ("--device", "cpu", "--threads", "1")
FIRE_NODES = 101**2


def job(bench: Bench, name: str, settings: Sequence[str], *options: str) -> Command:
    return bench.heatwright(f"jobs/{name}", settings, *options)


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def seconds(reports: Sequence[Report]) -> list[float]:
    return [report["solve_seconds"] for report in reports]


def explicit_fire(bench: Bench, side: int, steps: int, *options: str) -> Command:
    """The fire on another grid, by forward Euler steps of 0.9 times the stability limit of cold concrete."""
    step = 0.9 * (0.2 / (side - 1)) ** 2 / (4 * 1.5 / (2300 * 900))
    time = f"time={{scheme='explicit',step={step},end={steps * step}}}"
    return job(bench, "fire", [f"grid.nodes=[{side},{side}]", time], *options)


def time_jobs(bench: Bench) -> None:
    print("\n| job | scheme | steps | solver, s | process, s | peer | its time, s | ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for name, (peer, peers_job) in PEERS.items():
        baseline = [*ONE_THREAD, *bench.baseline(peer, peers_job)]
        theirs, ours = bench.in_turn([baseline, job(bench, name, [], *ONE_CORE)])
        cells = [name, ours[0]["scheme"], str(ours[0]["steps"])]
        cells += [f"{median(ours, 'solve_seconds'):.3g}", f"{median(ours, 'wall_seconds'):.3g}"]
        cells += [f"{peer} {peers_job}", f"{median(theirs, 'solve_seconds'):.3g}"]
        cells += [f"{median_ratio(seconds(theirs), seconds(ours)):.2f}"]
        print("|", " | ".join(cells), "|", flush=True)


def time_sweeps(bench: Bench) -> None:
    commands = [bench.baseline("jobs_explicit", "fire"), explicit_fire(bench, 1001, 2000, *ONE_CORE)]
    theirs, ours = bench.in_turn(commands)
    their_rates = [report["steps"] * FIRE_NODES / report["solve_seconds"] for report in theirs]
    ratio = median_ratio([report["updates_per_second"] for report in ours], their_rates)
    rate = median(ours, "updates_per_second") / 1e9
    print(
        f"\nExplicit sweeps of the fire on 1001²: {rate:.3g} G updates/s, {ratio:.2f} times jobs_explicit's"
    )


def jobs(bench: Bench) -> None:
    """everyday transients on one core, against jobs_explicit and jobs_cholesky"""
    time_jobs(bench)
    time_sweeps(bench)


def gpu_jobs(bench: Bench) -> None:
    """sweeps with values in T against jacobi_cuda, and a large transient (needs a GPU and nvcc)"""
    print_gpu()
    side = 8193
    steps = 2000
    ours = {"fire": explicit_fire(bench, side, steps, "--device", "cuda")}
    baseline = bench.baseline("jacobi_cuda", side, steps)
    bench.compare(f"{side}², {steps} explicit steps, against jacobi_cuda", baseline, ours, side**2)
    (reports,) = bench.in_turn([job(bench, "warm-up", ["grid.nodes=[4097,4097]"], "--device", "cuda")])
    print(f"\nwarm-up on 4097²: {median(reports, 'solve_seconds'):.3g} s, {reports[0]['steps']} steps")
