// SPDX-License-Identifier: GPL-2.0
/* What the daemon costs, under the names that Prometheus's client libraries give it. */
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "export/metrics.h"
#include "source/budget.h"
#include "source/sysfs.h"

static time_t start_time;

__attribute__((constructor)) static void note_start(void)
{
	start_time = time(NULL);
}

void put_cost_metrics(struct sheet *sheet)
{
	char pages[128]; /* the size, then what is resident */
	struct timespec cpu;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	put_single(METRIC(sheet, "counter", "process_cpu_seconds_total",
			  "CPU time of the daemon, in user space and in the kernel."),
		   cpu.tv_sec * NS_PER_SEC + cpu.tv_nsec, NANO);
	put_single(METRIC(sheet, "gauge", "process_start_time_seconds",
			  "When the daemon started, as Unix time."),
		   start_time, 0);

	file_read_text(AT_FDCWD, "/proc/self/statm", pages, sizeof(pages));
	if (strchr(pages, ' '))
		put_single(METRIC(sheet, "gauge", "process_resident_memory_bytes",
				  "Memory that the daemon has resident."),
			   strtoull(strchr(pages, ' '), NULL, 10) * getpagesize(), 0);

	put_single(
		COUNTER(sheet, "driver_seconds",
			"Time spent reading devices, by the daemon and the module, waits included."),
		budget_spent_ns, NANO);
}
