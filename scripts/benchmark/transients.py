"""What real materials and real loads cost in implicit steps."""

import bisect
import csv
import math
import statistics
from collections.abc import Sequence

from harness import Bench, Command, Report, execute, median, print_gpu

WALL = """grid = {{ nodes = [{side}, {side}], size = [0.3, 0.3] }}
material = [{{ conductivity = 1.5, density = 2400, specific_heat = 1000 }}]
table = [{{ name = "outside", file = "weather.csv" }}]
initial.temperature = 20

[[boundary]]
name = "outside"
on = ["left", "bottom"]
convection = {{ coefficient = 25, ambient = 800 }}
"""

CHIP = """grid = { nodes = [65, 33], size = [0.01, 0.005] }
material = [{ conductivity = 130, density = 2330, specific_heat = 700 }]
region = [{ x = [0, 0.0025], y = [0.00375, 0.005], power = "2000 * (t - 10 * floor(t / 10) < 0.05)" }]
boundary = [{ on = "bottom", convection = { coefficient = 2e4, ambient = 25 } }]
initial.temperature = 25
time.end = 20
probe = [{ name = "hot", at = [0, 0.005] }]
"""
HOURS = 8760


def command(bench: Bench, case: str, settings: Sequence[str], *options: str) -> Command:
    overrides = [word for setting in settings for word in ("--set", setting)]
    return [bench.program, "run", str(bench.scratch / case), "--json", *overrides, *options]


def print_cost(title: str, plain: list[Report], real: list[Report]) -> None:
    ratios = [own["solve_seconds"] / theirs["solve_seconds"] for own, theirs in zip(real, plain, strict=True)]
    seconds = f"{median(real, 'solve_seconds'):.3g} s against {median(plain, 'solve_seconds'):.3g} s"
    print(f"{title}: {seconds}, or {statistics.median(ratios):.2f} times", flush=True)


def time_wall(
    bench: Bench, side: int, device: str, settings: Sequence[str], change: str
) -> list[list[Report]]:
    """The wall as it is, and with one change."""
    weather = "".join(f"{hour},{10 + 8 * math.sin(hour * math.pi / 12):.2f}\n" for hour in range(HOURS))
    (bench.scratch / "weather.csv").write_text(f"hour,temperature\n{weather}")
    (bench.scratch / "wall.toml").write_text(WALL.format(side=side))
    options = ("--no-files", "--device", device)
    plain = command(bench, "wall.toml", settings, *options)
    return bench.in_turn([plain, command(bench, "wall.toml", [*settings, change], *options)])


def time_conductivity(bench: Bench, side: int, device: str) -> None:
    change = "material.default.conductivity=1.5 - T / 1000"
    plain, real = time_wall(bench, side, device, ["time={end=3600, step=120}"], change)
    print_cost(f"{side}², 30 steps with a conductivity in T", plain, real)


def time_table(bench: Bench, device: str) -> None:
    # The constant's wall is kept from settling, where a step would have nothing to solve.
    settings = [f"time={{end={3600 * HOURS}, step=3600}}", "material.default.density=2.4e6"]
    change = "boundary.outside.convection.ambient=outside(t / 3600)"
    plain, real = time_wall(bench, 129, device, settings, change)
    print_cost(f"129², a year of hourly steps with a table of {HOURS} points", plain, real)
    print(f"  iterations: {real[0]['iterations']} against {plain[0]['iterations']}")


def chip_history(bench: Bench, setting: str) -> dict[float, float]:
    """The hot spot's temperature after each step."""
    out = bench.scratch / "out"
    execute(command(bench, "chip.toml", [setting], "--overwrite", "--out", str(out)))
    with (out / "history.csv").open() as file:
        return {float(row["time"]): float(row["hot"]) for row in csv.DictReader(file)}


def largest_error(history: dict[float, float], exact: dict[float, float]) -> float:
    times = list(exact)
    errors = []
    for time, temperature in history.items():
        after = min(max(bisect.bisect_left(times, time), 1), len(times) - 1)
        early = times[after - 1]
        late = times[after]
        share = (time - early) / (late - early)
        errors.append(abs(temperature - exact[early] - share * (exact[late] - exact[early])))
    return max(errors)


def count_steps(bench: Bench) -> None:
    (bench.scratch / "chip.toml").write_text(CHIP)
    exact = chip_history(bench, "time.tolerance=1e-5")
    print("\nA pulsed chip\n\n| | steps | largest error at the hot spot |\n|---|---|---|")
    for setting in ("tolerance=0.1", "tolerance=0.01", "step=0.01", "step=0.001"):
        history = chip_history(bench, f"time.{setting}")
        print(f"| {setting} | {len(history) - 1} | {largest_error(history, exact):.2g} |", flush=True)


def transients(bench: Bench) -> None:
    """implicit steps on the CPU: a conductivity in T, a long table, and steps that choose their length"""
    time_conductivity(bench, 1025, "cpu")
    time_table(bench, "cpu")
    count_steps(bench)


def gpu_transients(bench: Bench) -> None:
    """implicit steps on the GPU: a conductivity in T, and a long table (needs a GPU)"""
    print_gpu()
    time_conductivity(bench, 4097, "cuda")
    time_table(bench, "cuda")
