#!/usr/bin/env bash
# Runs a one-node Slurm on loopback until it is stopped, with all its files in FOLDER. It needs root,
# and Debian's slurmctld, slurmd, slurm-client and munge.
#
#   launch/slurm_node.sh FOLDER [PORT] &
#   SLURM_CONF=FOLDER/slurm.conf presca sweep --config=FILE --executor=slurm
#
# A job in the partition `urgent` pre-empts those in the others: `local` requeues them, `grace` warns them
# first, and `cancel` cancels them. The node's one GPU, of type a100, is only a name to ask for.
set -euo pipefail
mkdir -p "${1:?Give a folder for the files of the cluster.}"
folder=$(realpath "$1")
port=${2:-16817}
node=$(hostname -s)
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin
mkdir -p "$folder/state" "$folder/spool"
(umask 077 && head -c 1024 /dev/urandom >"$folder/munge.key")

# No plugin below uses cgroups, and v1 is the kind that needs no systemd to load.
echo "CgroupPlugin=cgroup/v1" >"$folder/cgroup.conf"
echo "Name=gpu Type=a100 File=/dev/null" >"$folder/gres.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=presca
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=2
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096 Gres=gpu:a100:1 Features=fast
PartitionName=DEFAULT Nodes=$node State=UP
PartitionName=local Default=YES
PartitionName=grace GraceTime=60
PartitionName=cancel PreemptMode=CANCEL
PartitionName=urgent PriorityTier=2 PreemptMode=OFF
CONF

trap 'scancel --me || true; kill $(jobs -p); wait' EXIT
trap 'exit 0' INT TERM
munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
  --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" &>"$folder/munge.log" &
for _ in $(seq 50); do [ -S "$folder/munge.socket" ] || sleep 0.1; done
slurmctld -D &>"$folder/slurmctld.log" &
slurmd -D &>"$folder/slurmd.log" &
wait -n
