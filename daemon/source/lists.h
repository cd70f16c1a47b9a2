/* SPDX-License-Identifier: GPL-2.0 */
/* What workers bring back from the kernel. */
#ifndef RDMASCOPE_SOURCE_LISTS_H
#define RDMASCOPE_SOURCE_LISTS_H

#include <string.h>

#include "intern.h"
#include "loop.h"
#include "record.h"

#define PARENT_PATH_SIZE 512

struct listed_device {
	uint32_t index;
	struct device_record identity;
	char parent[PARENT_PATH_SIZE]; /* its PCI function's directory in sysfs, or empty */
};

struct device_list {
	struct listed_device *devices;
	size_t count;
};

struct reading_list {
	struct reading *readings;
	size_t count;
};

/* Each has its own time, because a device can stall between one reading and the next. */
static inline struct reading *reading_list_add(struct reading_list *list, enum counter_group group,
					       const char *name, uint64_t value)
{
	struct reading *reading = APPEND(list->readings, list->count);

	*reading = (struct reading){ intern(name), value, group, .time_ns = now_ns() };
	return reading;
}

static inline void reading_list_clear(struct reading_list *list)
{
	free(list->readings);
	*list = (struct reading_list){};
}

#endif
