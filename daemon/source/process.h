/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_SOURCE_PROCESS_H
#define RDMASCOPE_SOURCE_PROCESS_H

#include "record.h"

struct process {
	pid_t pid;
	uid_t uid;
	char comm[RDMASCOPE_COMM_SIZE];
	char cgroup[RDMASCOPE_CGROUP_SIZE]; /* empty if the thread is gone or hidden */
};

/* Finds where our cgroup namespace lies, if we have one. It may block: call it before the loop. */
void processes_start(void);

/* Learns from /proc what the module would have recorded about a thread. */
void process_read(pid_t thread, struct process *process);

#endif
