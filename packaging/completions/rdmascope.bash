# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# `rdmascope __complete` knows the commands, options, devices and jobs.

_rdmascope()
{
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword lines line word offset

	# A job's name has a colon, which bash takes for the end of a word.
	_init_completion -n := || return
	mapfile -t lines < <("${words[0]/#\~/$HOME}" __complete "${words[@]:1:cword}" 2>/dev/null)
	[[ $cur != --*=* ]] || cur=${cur#*=}

	case ${lines[0]-} in
	files) _filedir ;;
	directories) _filedir -d ;;
	command\ *)
		# COMP_WORDS is still split at colons and equals signs.
		printf -v line %s "${words[@]:0:${lines[0]#command }}"
		for ((offset = 0; ${#line}; offset++)); do
			line=${line:${#COMP_WORDS[offset]}}
		done
		_command_offset "$offset"
		;;
	words)
		# Users choose their jobs' names, so these are quoted and never expanded.
		for line in "${lines[@]:1}"; do
			printf -v word %q "${line%%$'\t'*}"
			COMPREPLY+=("$word")
		done
		__ltrim_colon_completions "$cur"
		;;
	esac
}

complete -F _rdmascope rdmascope
complete -F _longopt rdmascoped
