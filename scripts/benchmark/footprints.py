"""The memory that `heatwright check` predicts for each part, beside what a run then takes."""

import re
import subprocess
import tempfile
from collections.abc import Callable

from harness import Bench, Command, execute, print_gpu
from parts import case, catalogue, sweeping_solvers

UNITS = {"MB": 1e6, "GB": 1e9}


def predicted(bench: Bench, path: str, devices: str) -> float:
    """The bytes that `check` gives for "CPUs" or "GPUs"."""
    command = [bench.program, "check", path, "--out", str(bench.scratch / "checked")]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    ((number, unit),) = re.findall(rf"([\d.]+) (\w+) on {devices}", text)
    return float(number) * UNITS[unit]


def host_peak(command: Command) -> float:
    return float(execute(command)["peak_bytes"])


def gpu_peak(command: Command) -> float:
    """The most bytes in use on the first GPU, looked at every 2 ms."""
    query = [
        "nvidia-smi",
        "--id=0",
        "--query-gpu=memory.used",
        "--format=csv,noheader,nounits",
        "--loop-ms=2",
    ]
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(query, stdout=log) as watcher:
            try:
                execute(command)
            finally:
                watcher.terminate()
        log.seek(0)
        return max(map(int, log.read().split())) * 2.0**20


def compare(bench: Bench, side: int, device: str, devices: str, peak: Callable[[Command], float]) -> None:
    solvers = {"explicit steps": sweeping_solvers(side, 480)["explicit steps"], "multigrid": ""}
    print(
        f"\n{side}²: bytes a node, predicted / measured\n\n| part |", " | ".join(solvers), "|\n|---|---|---|"
    )
    path = bench.scratch / "part.toml"
    for name, part in catalogue(side).items():
        cells = []
        for solver in solvers.values():
            path.write_text(case(part, side, solver))
            expected = predicted(bench, str(path), devices)
            folder = ["--overwrite", "--out", str(bench.scratch / "out")]
            found = peak([bench.program, "run", str(path), "--json", "--device", device, *folder])
            cells.append(f"{expected / side**2:.1f} / {found / side**2:.1f} = {expected / found:.2f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def memory(bench: Bench) -> None:
    """the host's memory that check predicts for each part, against a run's peak"""
    compare(bench, 4097, "cpu", "CPUs", host_peak)


def gpu_memory(bench: Bench) -> None:
    """the same for the GPU's memory (needs a GPU that nothing else uses)"""
    print_gpu()
    compare(bench, 8193, "cuda", "GPUs", gpu_peak)
