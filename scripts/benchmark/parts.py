"""The parts that speed is judged on: a plain plate, and seven that are not."""

import statistics
from dataclasses import dataclass

from harness import Bench, Command, Report, median, on_ranks, print_gpu

COLD = '{ on = "right", temperature = 0 }'


@dataclass
class Part:
    region: str = ""
    boundary: str = COLD
    walls: str = "cut"


def catalogue(side: int) -> dict[str, Part]:
    """Grains are about ten cells across on any grid. They stand for a picture's pixels, so they are staircases."""
    waves = [(0.23, 0.09, 0), (0.13, -0.28, 1), (0.41, 0.35, 2), (-0.07, 0.5, 0), (0.55, -0.19, 3)]
    grains = " + ".join(f"sin({a * side:.6g} * x + {b * side:.6g} * y + {phase})" for a, b, phase in waves)
    fibres = "(32 * x - floor(32 * x) - 0.5)^2 + (32 * y - floor(32 * y) - 0.5)^2 < 0.12"
    return {
        "plain": Part(),
        "radiation": Part(boundary='{ on = "right", radiation = { emissivity = 0.8, ambient = 20 } }'),
        "ramp": Part(boundary='{ on = "right", temperature = "20 + t" }'),
        "hole": Part(
            '{ name = "hole", void = true, where = "(x - 0.5)^2 + (y - 0.5)^2 < 0.09" }',
            '{ on = "hole", convection = { coefficient = 50, ambient = 20 } }',
        ),
        "source": Part('{ source = "1000 * exp(-50 * ((x - 0.5)^2 + (y - 0.5)^2))" }'),
        "torch": Part('{ source = "1e6 * exp(-50000 * ((x - 0.2 - t)^2 + (y - 0.5)^2))" }'),
        "fibres": Part(f'{{ material = "b", where = "{fibres}" }}'),
        "grains": Part(f'{{ material = "b", where = "{grains} > 0.2" }}', walls="staircase"),
    }


def case(part: Part, side: int, solver: str) -> str:
    return f"""grid = {{ nodes = [{side}, {side}], size = [1, 1], walls = "{part.walls}" }}
material = [
  {{ name = "a", conductivity = 10, density = 1000, specific_heat = 500 }},
  {{ name = "b", conductivity = 0.1, density = 900, specific_heat = 800 }},
]
region = [{part.region}]
boundary = [{{ on = "left", temperature = 100 }}, {part.boundary}]
initial = {{ temperature = "50 + x * y" }}
{solver}
"""


def runs(bench: Bench, side: int, solver: str, device: str) -> dict[str, Command]:
    commands: dict[str, Command] = {}
    for name, part in catalogue(side).items():
        path = bench.scratch / f"{name}.toml"
        path.write_text(case(part, side, solver))
        folder = ["--overwrite", "--out", str(bench.scratch / "out")]
        commands[name] = [bench.program, "run", str(path), "--json", "--device", device, *folder]
    return commands


def print_table(title: str, side: int, reports: dict[str, list[Report]], ratios: dict[str, float]) -> None:
    print(f"\n{title}\n\n| part | solve_seconds | wall seconds | iterations | host bytes a node | ratio |")
    print("|---|---|---|---|---|---|")
    for name, rounds in reports.items():
        seconds = f"{median(rounds, 'solve_seconds'):.3g} | {median(rounds, 'wall_seconds'):.2f}"
        memory = median(rounds, "peak_bytes") / side**2
        print(
            f"| {name} | {seconds} | {rounds[0]['iterations']} | {memory:.0f} | {ratios[name]:.2f} |",
            flush=True,
        )


def sweeping_solvers(side: int, count: int) -> dict[str, str]:
    """The lines of a case that ask for so many sweeps."""
    step = 0.08 * 1000 * 500 / 10 / (side - 1) ** 2
    return {
        "explicit steps": f'time = {{ scheme = "explicit", step = {step!r}, end = {count * step!r} }}',
        "Jacobi sweeps": f'solve = {{ method = "jacobi", tolerance = 1e-30, max_iterations = {count} }}',
    }


def time_sweeps(bench: Bench, side: int, count: int, device: str, textbook: Command) -> None:
    for title, solver in sweeping_solvers(side, count).items():
        commands = runs(bench, side, solver, device)
        baseline, *ours = bench.in_turn([textbook, *commands.values()])
        reports = dict(zip(commands, ours, strict=True))
        ratios = {
            name: statistics.median(
                own["updates_per_second"] / theirs["updates_per_second"]
                for own, theirs in zip(rounds, baseline, strict=True)
            )
            for name, rounds in reports.items()
        }
        rate = median(baseline, "updates_per_second") / 1e9
        print_table(
            f"{side}², {count} {title}, against the textbook's {rate:.3g} G updates/s", side, reports, ratios
        )


def time_multigrid(bench: Bench, side: int, device: str) -> None:
    def per_iteration(report: Report) -> float:
        return float(report["solve_seconds"] / report["iterations"])

    commands = runs(bench, side, "", device)
    reports = dict(zip(commands, bench.in_turn(list(commands.values())), strict=True))
    ratios = {
        name: statistics.median(
            per_iteration(own) / per_iteration(plain)
            for own, plain in zip(rounds, reports["plain"], strict=True)
        )
        for name, rounds in reports.items()
    }
    print_table(
        f"{side}², multigrid, with an iteration's cost against the plain plate's", side, reports, ratios
    )


def parts(bench: Bench) -> None:
    """real parts on the CPU: sweeps against jacobi_mpi, and multigrid"""
    time_sweeps(
        bench, 4097, 480, "cpu", on_ranks(bench.cores, bench.baseline("jacobi_mpi", 4097, 1e-30, 480))
    )
    time_multigrid(bench, 2049, "cpu")


def gpu_parts(bench: Bench) -> None:
    """real parts on the GPU: sweeps against jacobi_cuda, and multigrid (needs a GPU and nvcc)"""
    print_gpu()
    time_sweeps(bench, 8193, 4800, "cuda", bench.baseline("jacobi_cuda", 8193, 4800))
    time_multigrid(bench, 8193, "cuda")
