# SPDX-License-Identifier: GPL-2.0
# `rdmascope __complete` knows the commands, options, devices and jobs.

function __rdmascope_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string unescape)
    set -l lines ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$word")
    set -l value (string replace -r -- '^--[^=]*=' '' "$word")

    switch "$lines[1]"
        case files
            printf '%s\n' "$option"(__fish_complete_path "$value")
        case directories
            printf '%s\n' "$option"(__fish_complete_directories "$value")
        case 'command *'
            set -l first (math (string split -f 2 ' ' $lines[1]) + 1)
            complete -C (string join ' ' -- (string escape -- $words[$first..]) "$word")
        case words
            printf '%s\n' "$option"$lines[2..]
    end
end

complete -c rdmascope -f -a '(__rdmascope_complete)'
