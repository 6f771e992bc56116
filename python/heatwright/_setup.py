"""Checks the keywords that say how a case is solved."""

import operator
import os
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import InputError, MachineError

Device = Literal["auto", "cpu", "cuda", "opencl"]
Folder = str | os.PathLike[str]


@dataclass
class Ranks:
    """An mpi4py communicator."""

    size: int
    handle: int
    library: str


@dataclass
class Setup:
    device: str
    threads: int | None
    ranks: Ranks | None
    out: str | None
    overwrite: bool
    resume: bool


def setup(
    device: Device,
    threads: int | None,
    comm: Any,
    out: Folder | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Setup:
    if resume and out is None:
        raise InputError("resume=True needs out=, the folder of the run to continue")
    return Setup(
        device=str(device),
        threads=None if threads is None else _thread_count(threads),
        ranks=None if comm is None else _ranks(comm),
        # The folder stays where it is if the program changes its own.
        out=None if out is None else os.path.abspath(out),
        overwrite=bool(overwrite),
        resume=bool(resume),
    )


def _thread_count(threads: int) -> int:
    """Any count that is out of range stays so, and is refused as the command refuses it."""
    try:
        count = operator.index(threads)
    except TypeError:
        raise InputError(f"threads must be a whole number, not {threads!r}") from None
    return min(max(count, 0), 2**31)


def _ranks(comm: Any) -> Ranks:
    # Importing mpi4py starts MPI, so only a value that may be its own gets that far.
    if not hasattr(comm, "py2f"):
        raise InputError(f"comm must be an mpi4py communicator, not {comm!r}")
    from mpi4py import MPI

    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise MachineError("MPI is not running, so comm cannot be used")
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise InputError("comm must be an intracommunicator that this rank belongs to")
    if comm.size > 1 and MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise MachineError(
            "heatwright calls MPI from a thread of its own; "
            'leave mpi4py.rc.thread_level at "multiple", or make it "serialized"'
        )
    return Ranks(comm.size, comm.py2f(), MPI.Get_library_version())
