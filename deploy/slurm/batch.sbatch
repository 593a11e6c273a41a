#!/bin/bash
#SBATCH --job-name=tileyard-batch
#SBATCH --no-kill
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
#
# Starts a cluster with an agent on each node, runs one workflow, stops, and returns the workflow's exit code:
#
#   sbatch -N 2 --exclusive --mem=0 batch.sbatch FLOW.yaml [OPTIONS OF 'tileyard submit' AND 'tileyard up']
#
# It writes a checkpoint two minutes before the time limit. A run that is cut short goes on when the job is
# requeued, or in another job with the same arguments and --cluster DIR. DIR is ~/.tileyard/batch-ID unless the
# first job named one.
set -eu
trap '' USR1 # tileyard takes it over

# sbatch runs a copy of this script, so only Slurm knows where the original lies: in a package, in a checkout,
# or somewhere else, in which case the programs must be in PATH. One job of an array has the id of all.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
root=$(dirname "$(realpath -m "${script%%.sbatch *}")")/../..
for bin in "$root/bin" "$root/out/bin"; do
  [[ ! -x $bin/tileyard ]] || PATH=$bin:$PATH
done
if ! command -v tileyard >/dev/null; then
  echo "tileyard is neither beside $script nor in PATH. In a checkout, run ./dev build first." >&2
  exit 2
fi

# The workflow runs in this allocation, whichever cluster the login shell uses.
unset TILEYARD_CLUSTER
exec tileyard submit --launcher slurm --auto-resume "$@"
