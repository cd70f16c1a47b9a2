/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that both the daemon's blind spots and `doctor` give the operator. */
#ifndef RDMASCOPE_MODEL_FIXES_H
#define RDMASCOPE_MODEL_FIXES_H

#include "config.h"

#define FIX_RESTART "sudo systemctl restart rdmascoped"
#define FIX_DAEMON_LOG "sudo journalctl -u rdmascoped -n 50"
#define FIX_KERNEL_LOG "sudo journalctl -k -n 50"
#define FIX_SETTING(what) "sudoedit " DEFAULT_CONFIG "  # " what ", then restart"

#endif
