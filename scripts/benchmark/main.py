"""Times heatwright beside its baselines, and prints tables of medians. Memory is the host's peak."""

import argparse
import multiprocessing
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import cluster
from exchange import exchange
from footprints import gpu_memory, memory
from harness import Bench, Command, Report, execute, median, on_ranks, print_gpu
from images import gpu_images, images, iterations
from jobs import gpu_jobs, jobs
from parts import gpu_parts, parts
from transients import gpu_transients, transients

NO_BOUND = "solve.error_bound=false"
CPU = ("--device", "cpu")
GPU = ("--device", "cuda")
OPENCL = ("--device", "opencl")


def sweeps(side: int, count: int) -> list[str]:
    """Jacobi from an uneven start, with a convergence test that is never met."""
    solve = f"solve={{method='jacobi',tolerance=1e-30,max_iterations={count}}}"
    return [f"grid.nodes=[{side},{side}]", solve, "initial.temperature=50+40*sin(37*x)*cos(23*y)"]


def from_zero(side: int) -> list[str]:
    return [f"grid.nodes=[{side},{side}]", "solve={}", "initial.temperature=0"]


def real_plates(bench: Bench, side: int, count: int, device: Command) -> dict[str, Command]:
    # NAFEMS T4 has oblong cells on a square grid, and fixed, insulated and convecting edges.
    step = 0.2 * (0.6 / side) ** 2 / 52
    explicit = ["material.plate.density=1", "material.plate.specific_heat=1"]
    explicit += [f"time={{scheme='explicit',step={step},end={count * step}}}"]
    return {
        "convecting edges": bench.heatwright("nafems-t4", sweeps(side, count), *device),
        "the same, explicit steps": bench.heatwright("nafems-t4", sweeps(side, count) + explicit, *device),
        "chequerboard": bench.heatwright("chequerboard", sweeps(side, count), *device),
    }


def ranks_and_threads(bench: Bench, command: Command) -> dict[str, Command]:
    return {
        f"{bench.cores} ranks": on_ranks(bench.cores, [*command, "--threads", "1"]),
        f"{bench.cores} threads": [*command, "--threads", str(bench.cores)],
    }


def jacobi(bench: Bench) -> None:
    """CPU sweeps against jacobi_mpi"""
    plate = bench.heatwright("heated-plate", sweeps(8192, 192), *CPU)
    ours = ranks_and_threads(bench, plate) | {"1 thread": [*plate, "--threads", "1"]}
    ours |= {
        name: on_ranks(bench.cores, command) for name, command in real_plates(bench, 8192, 192, CPU).items()
    }
    baseline = on_ranks(bench.cores, bench.baseline("jacobi_mpi", 8192, 1e-30, 192))
    bench.compare("8192², 192 sweeps, against jacobi_mpi", baseline, ours, 8192**2)
    ours = ranks_and_threads(bench, bench.heatwright("heated-plate", [NO_BOUND], *CPU))
    baseline = on_ranks(bench.cores, bench.baseline("jacobi_mpi", 500, 1e-3, 100000))
    bench.compare("The 500² heated plate, against jacobi_mpi", baseline, ours, 500**2)


def multigrid(bench: Bench) -> None:
    """CPU multigrid against hypre"""
    for case, contrast in [("heated-plate", 1), ("chequerboard", 1000)]:
        ours = ranks_and_threads(bench, bench.heatwright(case, from_zero(2049), *CPU))
        baseline = on_ranks(bench.cores, bench.baseline("steady_hypre", 2049, contrast))
        bench.compare(f"{case} on 2049², against hypre", baseline, ours, 2049**2, "solve_seconds")


def graded(bench: Bench) -> None:
    """CPU multigrid on about a million graded nodes, against a million even ones"""
    even = bench.heatwright("heated-plate", from_zero(1025), *CPU)
    ours = {
        f"{case}, {columns} × {rows}": bench.heatwright(case, [f"grid.refine={refine}"], *CPU)
        for case, refine, columns, rows in [("balcony", 10, 1131, 961), ("ground-bridge", 3, 910, 970)]
    }
    bench.compare("Graded grids, against the heated plate on 1025²", even, ours, 1025**2, "solve_seconds")


def sizes(bench: Bench) -> None:
    """CPU time and memory against grid size"""
    print("\n| solver | side | seconds | iterations | ns a node | MB |\n|---|---|---|---|---|---|")
    runs = [("multigrid", side, from_zero(side)) for side in (513, 2049, 4000, 6500)]
    runs += [("Jacobi", side, sweeps(side, 192)) for side in (1024, 4095, 4096, 4099, 8192)]
    commands = [
        bench.heatwright("heated-plate", settings, *CPU, "--threads", bench.cores) for _, _, settings in runs
    ]
    for (solver, side, _), reports in zip(runs, bench.in_turn(commands), strict=True):
        seconds, megabytes = median(reports, "solve_seconds"), median(reports, "peak_bytes") / 1e6
        cells = [solver, side, f"{seconds:.3g}", reports[0]["iterations"], f"{1e9 * seconds / side**2:.1f}"]
        print("|", " | ".join(map(str, cells)), f"| {megabytes:.0f} |")


def tuning(bench: Bench) -> None:
    """other pass depths and vectors against the defaults, and a field of subnormal numbers"""
    for side, count in [(4096, 480), (500, 9600)]:
        default = bench.heatwright("heated-plate", sweeps(side, count), *CPU, "--threads", bench.cores)
        settings = [f"HEATWRIGHT_DEPTH={depth}" for depth in (1, 8, 16, 24, 32, 48, 60)]
        settings += ["HEATWRIGHT_VECTORS=avx2"] * (platform.machine() == "x86_64")
        ours: dict[str, Command] = {setting: ["env", setting, *default] for setting in settings}
        bench.compare(f"{side}², against the default settings", default, ours, side**2)
    uneven = bench.heatwright("heated-plate", sweeps(2000, 3000), *CPU)
    cold = [*uneven, "--set", "initial.temperature=0", "--set", "boundary.hot.on=left"]
    bench.compare("2000², against an uneven start", uneven, {"zero, with one hot edge": cold}, 2000**2)


def write(bench: Bench) -> None:
    """writing a state against dd"""

    def run(command: Command) -> Report:
        if command[0] != "dd":
            return {"solve_seconds": execute(command)["seconds"]["writing"]}
        (bench.scratch / "zeros").unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(command, check=True)
        return {"solve_seconds": time.perf_counter() - start}

    dd = [
        "dd",
        "if=/dev/zero",
        f"of={bench.scratch / 'zeros'}",
        "bs=1M",
        "count=512",
        "conv=fsync",
        "status=none",
    ]
    ours = ranks_and_threads(bench, bench.heatwright("heated-plate", sweeps(8192, 1), *CPU))
    plain, *others = bench.in_turn([dd, *ours.values()], run)
    print(f"\nWriting 512 MiB: dd takes {median(plain, 'solve_seconds'):.2f} s")
    for name, reports in zip(ours, others, strict=True):
        ratios = [
            theirs["solve_seconds"] / own["solve_seconds"] for theirs, own in zip(plain, reports, strict=True)
        ]
        print(
            f"{name}: {median(reports, 'solve_seconds'):.2f} s, {statistics.median(ratios):.2f} of dd's speed"
        )


def frames(bench: Bench) -> None:
    """what frames add to a run that has a core to spare"""
    plain = bench.heatwright("heated-plate", sweeps(2048, 3840), *CPU, "--threads", 1)
    without, with_frames = bench.in_turn([plain, [*plain, "--set", "output.every=96"]])
    pairs = zip(with_frames, without, strict=True)
    ratio = statistics.median(own["wall_seconds"] / theirs["wall_seconds"] for own, theirs in pairs)
    print(f"\n40 frames lengthen 3840 sweeps of 2048² by {ratio - 1:.0%}")


def link(bench: Bench) -> None:
    """waiting for halos over a slow link between two network namespaces (needs root)"""
    side, depth, passes = 8192, 48, 10
    run = bench.heatwright("heated-plate", sweeps(side, depth * passes), *CPU, "--threads", 1)
    job = ["env", f"HEATWRIGHT_DEPTH={depth}", *run]
    interior = execute(["scripts/two-hosts", *job])["seconds"]["sweeping"] / passes
    rate = round(64 * side * depth / (interior / 2) / 1e6)
    (reports,) = bench.in_turn([["scripts/two-hosts", "--rate", f"{rate}mbit", *job]])
    share = statistics.median(report["seconds"]["waiting"] / report["solve_seconds"] for report in reports)
    print(
        f"\nAt {rate} Mbit/s a halo takes half of the interior's {interior:.2f} s: {share:.1%} of the time is waiting"
    )


def devito(bench: Bench) -> None:
    """CPU sweeps against Devito"""
    environment = ["env", "DEVITO_LANGUAGE=openmp", f"OMP_NUM_THREADS={bench.cores}"]
    baseline = [*environment, sys.executable, "scripts/baselines/jacobi_devito.py", "8192", "192"]
    ours = {"heatwright": bench.heatwright("heated-plate", sweeps(8192, 192), *CPU, "--threads", bench.cores)}
    bench.compare("8192², 192 sweeps, against Devito", baseline, ours, 8192**2)


def gpu(bench: Bench) -> None:
    """GPU sweeps against jacobi_cuda, and GPU multigrid (needs a GPU and nvcc)"""
    print_gpu()
    plate = bench.heatwright("heated-plate", sweeps(16384, 4800))
    ours = {"GPU": [*plate, *GPU], "GPU and 3 CPU ranks": on_ranks(4, ["--bind-to", "none", *plate])}
    ours |= real_plates(bench, 16384, 4800, GPU)
    baseline = bench.baseline("jacobi_cuda", 16384, 4800)
    bench.compare("16384², 4800 sweeps, against jacobi_cuda", baseline, ours, 16384**2)
    ours = {"GPU": bench.heatwright("heated-plate", [NO_BOUND], *GPU)}
    bench.compare(
        "The 500² heated plate, against jacobi_cuda", bench.baseline("jacobi_cuda", 500, 16955), ours, 500**2
    )
    for case in ("heated-plate", "chequerboard"):
        (reports,) = bench.in_turn([bench.heatwright(case, from_zero(8193), *GPU)])
        print(
            f"\n{case} on 8193²: {median(reports, 'solve_seconds'):.3f} s, {reports[0]['iterations']} iterations"
        )


def gpu_start(bench: Bench) -> None:
    """the whole process around a GPU solve, against an empty CUDA program (needs a GPU and nvcc)"""
    print_gpu()
    solve = bench.heatwright("heated-plate", from_zero(8193), *GPU, "--no-files")
    # CUDA keeps a cache of its own, which a new machine would not have either.
    first = execute(["env", f"XDG_CACHE_HOME={bench.scratch}", "CUDA_CACHE_DISABLE=1", *solve])
    empty, later = bench.in_turn(
        [bench.baseline("empty_cuda"), ["env", f"XDG_CACHE_HOME={bench.scratch}", *solve]]
    )
    print(f"\nThe heated plate on 8193² is solved in {median(later, 'solve_seconds'):.3f} s")
    print(
        f"Its process takes {median(later, 'wall_seconds'):.2f} s, or {first['wall_seconds']:.2f} s the first time"
    )
    print(f"An empty CUDA program takes {median(empty, 'wall_seconds'):.2f} s")


def opencl(bench: Bench) -> None:
    """the same GPU through OpenCL and through CUDA (needs an NVIDIA GPU and nvcc)"""
    print_gpu()
    plate = bench.heatwright("heated-plate", sweeps(16384, 4800))
    ours: dict[str, Command] = {"CUDA": [*plate, *GPU], "OpenCL": [*plate, *OPENCL]}
    baseline = bench.baseline("jacobi_cuda", 16384, 4800)
    bench.compare("16384², 4800 sweeps, against jacobi_cuda", baseline, ours, 16384**2)
    for case in ("heated-plate", "chequerboard"):
        solve = bench.heatwright(case, from_zero(8193))
        title = f"Multigrid on the {case} at 8193², against CUDA"
        bench.compare(title, [*solve, *GPU], {"OpenCL": [*solve, *OPENCL]}, 8193**2, "solve_seconds")


def main() -> None:
    on_cpu = (
        jacobi,
        multigrid,
        graded,
        images,
        iterations,
        parts,
        memory,
        jobs,
        exchange,
        transients,
        sizes,
        tuning,
        write,
        frames,
        link,
        cluster,
        devito,
    )
    every = (*on_cpu, gpu, gpu_start, gpu_images, gpu_parts, gpu_memory, gpu_jobs, gpu_transients, opencl)
    suites = {suite.__name__.replace("_", "-"): suite for suite in every}
    listing = "\n".join(f"  {name:15} {suite.__doc__}" for name, suite in suites.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "suites", nargs="*", default=["jacobi", "multigrid"], help="default: jacobi multigrid"
    )
    parser.add_argument("--program", default="heatwright")
    parser.add_argument("--repeat", type=int, default=3, help="rounds to take the median of")
    parser.add_argument("--cores", type=int, default=min(2, os.cpu_count() or 1))
    parser.add_argument("--avx2", action="store_true", help="keep heatwright and the baselines to AVX2")
    arguments = parser.parse_args()
    architecture = "native"
    if arguments.avx2:
        os.environ["HEATWRIGHT_VECTORS"] = "avx2"
        architecture = "x86-64-v3"
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.suites:
            bench = Bench(arguments.program, arguments.repeat, arguments.cores, Path(scratch), architecture)
            # A command's peak memory counts from its parent's, which a suite that draws pictures raises.
            process = multiprocessing.Process(target=suites[name], args=[bench])
            process.start()
            process.join()
            if process.exitcode != 0:
                sys.exit(1)


if __name__ == "__main__":
    main()
