#!/bin/bash
#SBATCH --job-name=tileyard
#SBATCH --no-kill
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
#
# A cluster with an agent on each node, until 'tileyard down', scancel or the time limit:
#
#   sbatch -N 2 --exclusive --mem=0 service.sbatch [OPTIONS OF 'tileyard up']
#
# Its directory is ~/.tileyard/job-ID, where commands on the login node find it, unless --cluster or
# TILEYARD_CLUSTER names another. It writes a checkpoint two minutes before the time limit, and resumes what the
# directory holds: after a requeue, or from an earlier job.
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

exec tileyard up --foreground --launcher slurm --auto-resume "$@"
