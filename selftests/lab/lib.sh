# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# Paths and helpers shared by the lab's host-side scripts.

lab_src=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
checkout=$(realpath "$lab_src/../..")
lab_build=$(realpath -m "$checkout/build/lab")
source_package=linux-source-6.12

# Debian keeps depmod and modprobe out of an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "lab: $*" >&2
}

die()
{
	say "$@"
	exit 125
}

check_series()
{
	[[ $1 =~ ^(6\.1|6\.12|debug)$ ]] || die "unknown kernel series '$1': use 6.1, 6.12 or debug"
}

# need PROGRAM PACKAGE
need()
{
	command -v "$1" >/dev/null || die "$1 is missing: install the package $2"
}

# lock NAME: held until the script exits, so that parallel runs fetch only once.
lock()
{
	mkdir -p "$lab_build"
	exec 9>"$lab_build/.$1.lock"
	flock 9
}

# apt_field PACKAGE FIELD: a control field of the version that apt would install.
apt_field()
{
	LC_ALL=C apt-cache show --no-all-versions "$1" 2>/dev/null | sed -n "s/^$2: //p" | grep . ||
		die "apt does not know $1: run 'apt-get update' on Debian 12, with bookworm-security enabled"
}

# apt_download DIRECTORY PACKAGE...
apt_download()
{
	local log

	# As root, apt warns about its sandbox even when all is well.
	log=$(cd "$1" && apt-get -qq -o Acquire::Retries=3 download "${@:2}" 2>&1) ||
		die "download failed, try 'apt-get update': $(grep -m1 '^E:' <<<"$log" || echo "$log")"
}

# unpack_source DIRECTORY [PATTERN...]: the kernel's source tree, or those parts of it.
unpack_source()
{
	local members=("${@:2}")

	need xz xz-utils
	apt_download "$1" "$source_package"
	dpkg-deb --fsys-tarfile "$1"/*.deb | tar -xO "./usr/src/$source_package.tar.xz" | xz -d -T0 |
		tar -x -C "$1" --no-same-owner --strip-components=1 --wildcards --no-wildcards-match-slash \
			"${members[@]/#/$source_package/}"
	rm "$1"/*.deb
}
