#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make demo` runs in the lab: two jobs on this guest, talking to a second one.
set -euo pipefail

server=192.0.2.2
socket=/run/rdmascope/api.sock
PATH=$PWD/build:$PATH

# Prints a command line as if it were typed, and runs it.
show()
{
	printf '\n$ %s\n' "$1"
	eval "$1"
}

ynl()
{
	python3 build/lab/tools/tools/net/ynl/cli.py --no-schema --output-json "$@"
}

# start_job SLURM_ID TCP_PORT PERFTEST_COMMAND...
# Timeouts are a second, since an emulated peer can be late and Soft-RoCE may then fail a retry.
start_job()
{
	local cgroup=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_$1/step_0/user/task_0
	local command=("${@:3}" -p "$2" -x 1 -F -D 300 -u 18)

	echo "Starting Slurm job $1: ${*:3}"
	peer "${command[*]} >/dev/null 2>&1 & until ss -ltn | grep -q :$2; do sleep 0.1; done"
	mkdir -p "$cgroup"
	(
		echo 0 >"$cgroup/cgroup.procs"
		exec "${command[@]}" "$server"
	) >/dev/null 2>&1 &
	jobs+=("$!")
}

# await VIEW JQ_CONDITION
await()
{
	local deadline=$((SECONDS + 120))

	until curl -s --unix-socket $socket "http://localhost/v1/$1" | jq -e "$2" >/dev/null; do
		((SECONDS < deadline)) || {
			echo "demo: gave up waiting for $2" >&2
			exit 1
		}
		sleep 0.5
	done
}

echo "Guest kernel $(uname -r): loading Soft-RoCE and rdmascope.ko, starting rdmascoped"
rxe="modprobe -a crc32_generic rdma_rxe && rdma link add rxe0 type rxe netdev eth0"
peer "$rxe" &
eval "$rxe"
wait $!
insmod "build/kmod/$(uname -r)/rdmascope.ko"
rdmascoped 2>/tmp/rdmascoped.log &
daemon=$!

jobs=()
start_job 4101 18601 ib_atomic_bw
start_job 4102 18602 ib_write_bw -s 65536 -t 4
await jobs '[.jobs[] | select(.counters.tx_bytes.rate > 0)] | length == 2'
sleep 2

show "rdmascope status"
show "rdmascope events --no-follow --job slurm:4101"
show "rdmascope ports"
show "rdmascope jobs"
show "rdmascope mrs"

echo
echo "Stopping both jobs, so that two clients can be asked for the same figures"
kill "${jobs[@]}"
await jobs '[.jobs[] | select(.cgroup and (.active or .counters.tx_bytes.rate > 0))] == []'

show "curl -s --unix-socket $socket http://localhost/v1/jobs | jq -c -f selftests/demo/socket.jq |
    tee /tmp/socket"
show "ynl --spec include/rdmascope.yaml --dump stats-get | jq -c -f selftests/demo/netlink.jq |
    tee /tmp/netlink"

cmp /tmp/socket /tmp/netlink
echo
echo "The socket and netlink agree."

echo
echo "Restarting rdmascoped with its latency probe, to ask why a job's atomics are slow"
kill $daemon
wait $daemon

# Otherwise the emulated CPU is the bottleneck, where a real node's is its link or its adapter.
show "tc qdisc replace dev eth0 root tbf rate 5mbit burst 16k limit 1m"
peer "$PWD/build/rdmascope probe --device rxe0 --listen $server >/dev/null 2>&1 &
	until ss -ltn | grep -q :18517; do sleep 0.1; done"

# The jobs poll without pause, and the guest has one CPU.
nice -n -10 rdmascoped --set probe.enabled=1 --set probe.keep_open=1 --set probe.peers=$server \
	2>>/tmp/rdmascoped.log &

# Like a lock's client, it waits for each atomic before the next.
start_job 4103 18603 ib_atomic_bw -t 1 -Q 1
await jobs '.jobs[] | select(.job == "slurm:4103") | .counters.tx_atomics.rate > 0'
sleep 8
start_job 4104 18604 ib_write_bw -s 16384 -t 4
await why '.findings[0] | .cause == "atomic_interference" and .suspects == ["slurm:4104"]'
show "rdmascope why" || (($? == 1))

echo
echo "Stopping job 4104"
kill "${jobs[-1]}"
await why '.status == "healthy"'
show "rdmascope why"
