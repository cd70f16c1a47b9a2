#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Test the runner itself, from the host. Prints KTAP.
# shellcheck disable=SC2016 # The guest expands the quoted scripts.

set -uo pipefail
# shellcheck source=selftests/lab/lib.sh
. "$(dirname "$(realpath "$0")")/lib.sh"

[[ $# -eq 1 ]] || die "usage: selftest.sh 6.1|6.12|debug"
series=$1
check_series "$series"
count=0
failed=0

# boot ARG...: sets "status", "stdout", "stderr" and "kept", the logs' directory.
boot()
{
	stdout=$("$lab_src/run" --kernel "$series" --timeout 180 "$@" 2>"$work/stderr")
	status=$?
	stderr=$(<"$work/stderr")
	kept=$(sed -n 's/^lab: .* logs kept in //p' <<<"$stderr")
	# These runs fail on purpose, so their logs go when this script ends.
	if [[ -d $kept ]]; then
		mv "$kept" "$work"
		kept=$work/${kept##*/}
	fi
}

# check NAME COMMAND...
check()
{
	count=$((count + 1))
	if "${@:2}"; then
		echo "ok $count $1"
	else
		printf 'exit status %s\n%s\n%s\n' "$status" "$stdout" "$stderr" | sed 's/^/# /'
		echo "not ok $count $1"
		failed=1
	fi
}

printed()
{
	grep -qxF -- "$1" <<<"$stdout"
}

# reported STATUS REGEX
reported()
{
	[[ $status -eq $1 && $stderr =~ $2 ]]
}

[[ -f $lab_build/$series/release ]] || "$lab_src/fetch-kernel" "$series" || exit
work=$(mktemp -d "$lab_build/selftest-XXXXXX") || exit
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

cp "$lab_src"/fault/{Kbuild,lab_fault.c} .
# A calling make's variables are not meant for kbuild.
MAKEFLAGS='' make -C "$lab_build/$series/headers" M="$work" modules &>make.log ||
	die "cannot build the test module: $(<make.log)"

echo "TAP version 13"
if [[ $series == debug ]]; then echo "1..18"; else echo "1..13"; fi

boot sh -c '
	uname -r
	pwd
	printf "<%s>" "$@" >/dev/stderr
	echo
	insmod lab_fault.ko && echo loaded
	echo result >"$LAB_OUT/file"
	echo stray >stray
	sleep 1000 &
	exit 42' sh 'a  b' "it's" '"$x" \ &' ''
check exit_status test "$status" -eq 42
check kernel_release printed "$(<"$lab_build/$series/release")"
check working_directory printed "$work"
check quoted_arguments printed "<a  b><it's><\"\$x\" \\ &><>"
check unsigned_module_is_no_report test "$status:${stdout##*$'\n'}" = 42:loaded
check lab_out_reaches_host test -s "$kept/file"
check other_writes_stay_in_guest test ! -e stray

boot --guests 2 sh -c '
	peer "uname -n >&2; exit 7"
	echo "peer returned $?"
	peer "insmod lab_fault.ko warn=1" && echo finished'
check peer_output printed lab2
check peer_status printed "peer returned 7"
check command_survives_warning printed finished
check warning_in_peer_fails reported 122 'report in guest 2:.*WARNING: .*lab_fault'

boot sh -c 'insmod lab_fault.ko oops=1; true'
check oops_fails reported 122 'report in guest 1:.*BUG: kernel NULL pointer'

boot --timeout 1 sleep 1000
check timeout_fails reported 124 'timed out'

# Or its silence during the suites would mean nothing.
if [[ $series == debug ]]; then
	boot insmod lab_fault.ko misuse=1
	check lock_inversion_fails reported 122 'WARNING: possible circular locking'
	check use_after_free_is_seen grep -q 'BUG: KASAN: slab-use-after-free' "$kept/console1.log"
	check bad_shift_is_seen grep -q 'UBSAN: shift-out-of-bounds' "$kept/console1.log"
	check atomic_sleep_is_seen grep -q 'BUG: sleeping function called' "$kept/console1.log"

	boot --guests 2 peer 'insmod lab_fault.ko leak=1'
	check leak_in_peer_fails reported 122 'report in guest 2:.*unreferenced object.*kmemdup'
fi

[[ $failed -eq 0 ]]
