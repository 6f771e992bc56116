#!/usr/bin/env bash
# A Slurm job that saves a checkpoint before its time limit, and requeues itself until the case is solved.
#   sbatch [sbatch options] scripts/heatwright.sbatch CASE.toml [heatwright options]
# HEATWRIGHT names the program, if it is not on the PATH.
#
#SBATCH --job-name=heatwright
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# The ranks get SIGUSR1 this many seconds before the limit. It must be long enough to write one state.
#SBATCH --signal=USR1@120
set -uo pipefail

# Some releases of srun do not inherit --cpus-per-task.
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "${HEATWRIGHT:-heatwright}" run "$@" --resume
status=$?
# 75 says that the run was interrupted, and has saved a checkpoint.
if ((status == 75)); then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
