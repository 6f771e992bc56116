"""Multigrid on pictures whose strands are a few cells wide."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from harness import Bench, Command, execute, median, on_ranks, print_gpu
from numpy.typing import NDArray

# True in the cells of the better conductor.
Picture: TypeAlias = NDArray[np.bool_]

CASE = """grid = {{ image = "picture.npy" }}
material = [{{ name = "matrix", conductivity = 1 }}, {{ name = "grain", conductivity = {contrast} }}]
region = [{{ level = 1, material = "grain" }}]
boundary = [{{ on = "left", temperature = 1 }}, {{ on = "right", temperature = 0 }}]
"""
WITH_VOIDS = """grid = { image = "picture.npy", islands = "drop" }
region = [{ level = 0, void = true }]
boundary = [{ on = "left", temperature = 1 }, { on = "right", temperature = 0 }]
"""
# The width of the Gaussian that smooths noise into blobs. Their mean chord is π √2 times that.
SMOOTHING = 1.8


def blobs(side: int) -> Picture:
    """About 8 cells wide. They fill half of the picture, which is where they begin to percolate."""
    spectrum = np.fft.rfft2(np.random.default_rng(1).standard_normal((side, side)))
    frequencies = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    field = np.fft.irfft2(spectrum * np.exp(-2 * (np.pi * SMOOTHING * frequencies) ** 2))
    return field > np.median(field)


def noise(side: int) -> Picture:
    return np.random.default_rng(1).random((side, side)) < 0.41


def serpentine(side: int) -> Picture:
    """One cell wide, with gaps of two."""
    row, column = np.mgrid[:side, :side]
    bend = np.where(column // 3 % 2 == 0, side - 1, 0)
    return (column % 3 == 0) | (row == bend)


def diagonals(side: int) -> Picture:
    """Layers two cells wide, at a slope of two thirds."""
    row, column = np.mgrid[:side, :side]
    return (2 * column - 3 * row) % 21 < 6


def solving(bench: Bench, picture: Picture, contrast: float | None, *options: object) -> Command:
    """With no contrast, the poorer conductor is void."""
    np.save(bench.scratch / "picture.npy", picture.astype(np.uint8))
    case = bench.scratch / "picture.toml"
    case.write_text(WITH_VOIDS if contrast is None else CASE.format(contrast=contrast))
    return [bench.program, "run", str(case), "--json", "--no-files", *map(str, options)]


def images(bench: Bench) -> None:
    """multigrid on a picture of blobs against hypre's BoomerAMG"""
    side = 2048
    contrast = 1e4
    picture = blobs(side)
    picture.astype(np.uint8).tofile(bench.scratch / "picture.raw")
    hypre = bench.baseline("image_hypre", bench.scratch / "picture.raw", side, contrast, "amg")
    baseline = on_ranks(bench.cores, hypre)
    command = solving(bench, picture, contrast, "--device", "cpu")
    ours = {
        f"{bench.cores} ranks": on_ranks(bench.cores, [*command, "--threads", "1"]),
        f"{bench.cores} threads": [*command, "--threads", str(bench.cores)],
    }
    title = f"Blobs on {side}², at a contrast of {contrast:g}, against BoomerAMG"
    theirs, own, _ = bench.compare(title, baseline, ours, side**2, "solve_seconds")
    print(f"\nHeat flow: {own[0]['heat_flow']['left']:.10g} against {theirs[0]['heat_flow']}")


def iterations(bench: Bench) -> None:
    """multigrid's iterations on hard pictures, from 256² to 2048²"""
    kinds: list[Callable[[int], Picture]] = [blobs, noise, serpentine, diagonals]
    print("\n| | side | contrast 10² | 10⁴ | 10⁸ | voids |\n|---|---|---|---|---|---|")
    for kind in kinds:
        for side in (256, 1024, 2048):
            picture = kind(side)
            reports = [execute(solving(bench, picture, contrast)) for contrast in (1e2, 1e4, 1e8, None)]
            cells = [f"{report['iterations']} ({report['solve_seconds']:.2g} s)" for report in reports]
            print(f"| {kind.__name__} | {side} |", " | ".join(cells), "|", flush=True)


def gpu_images(bench: Bench) -> None:
    """multigrid on a picture of blobs, on the GPU (needs a GPU)"""
    print_gpu()
    (reports,) = bench.in_turn([solving(bench, blobs(8192), 1e4, "--device", "cuda")])
    print(f"Blobs on 8192²: {median(reports, 'solve_seconds'):.2f} s, {reports[0]['iterations']} iterations")
