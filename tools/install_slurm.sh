#!/usr/bin/env bash
# Installs what the Slurm and network tests need, as root on Debian or Ubuntu. The tests run their own daemons,
# so the system's are neither started nor enabled.
set -euo pipefail

missing=()
for need in slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2 \
  vde_switch:vde-switch wirefilter:vde-wirefilter; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
((${#missing[@]} > 0)) || exit 0

policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
  trap 'rm -f $policy' EXIT
  printf '#!/bin/sh\nexit 101\n' >$policy
  chmod +x $policy
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
for service in slurmctld slurmd munge; do
  [[ " ${missing[*]} " != *" $service "* ]] || deb-systemd-helper disable "$service.service" || true
done
