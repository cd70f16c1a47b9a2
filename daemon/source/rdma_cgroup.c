// SPDX-License-Identifier: GPL-2.0
#include "source/rdma_cgroup.h"

#include <string.h>

#include "loop.h"
#include "source/source.h"

/* A program that is refused may try again as fast as it can. */
#define REMEMBERED_NS NS_PER_SEC

enum {
	HANDLES,
	OBJECTS,
	RESOURCE_COUNT
};

/* Each line is "DEVICE hca_handle=N hca_object=N", where N may be "max". */
static void read_figures(const char *directory, const char *name, const char *device,
			 uint64_t figures[RESOURCE_COUNT])
{
	CLEANUP(freep) char *path = format("%s/%s", directory, name);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char found[DEVICE_NAME_SIZE], texts[RESOURCE_COUNT][24];

	figures[HANDLES] = figures[OBJECTS] = NO_LIMIT;
	while (file && fscanf(file, "%63s hca_handle=%23s hca_object=%23s", found, texts[HANDLES],
			      texts[OBJECTS]) == 3)
		for (size_t i = 0; !strcmp(found, device) && i < RESOURCE_COUNT; i++)
			if (!parse_number(texts[i], 0, INT32_MAX, &figures[i]))
				figures[i] = NO_LIMIT;
}

/* Any ancestor's limit applies too. The one that was reached has the least room left. */
static void find_limits(const char *root, const char *cgroup, const char *device,
			uint64_t limits[RESOURCE_COUNT])
{
	CLEANUP(freep) char *directory = format("%s%s", root, cgroup);
	uint64_t least_room[RESOURCE_COUNT] = { NO_LIMIT, NO_LIMIT };
	uint64_t max[RESOURCE_COUNT], used[RESOURCE_COUNT];

	for (; strlen(directory) > strlen(root); *strrchr(directory, '/') = '\0') {
		read_figures(directory, "rdma.max", device, max);
		read_figures(directory, "rdma.current", device, used);
		for (size_t i = 0; i < RESOURCE_COUNT; i++) {
			uint64_t room = excess(max[i], used[i]);

			if (max[i] != NO_LIMIT && room < least_room[i]) {
				least_room[i] = room;
				limits[i] = max[i];
			}
		}
	}
}

void rdma_cgroup_limits(uint64_t owner, uint32_t index, struct evidence *evidence)
{
	static struct {
		uint64_t owner, until_ns, limits[RESOURCE_COUNT];
		uint32_t index;
	} last;
	const struct device *device = device_find(source_model, index);
	const char *cgroup = owner_cgroup(source_model, owner);

	if (last.owner != owner || last.index != index || now_ns() > last.until_ns) {
		last = (typeof(last)){
			owner, now_ns() + REMEMBERED_NS, { NO_LIMIT, NO_LIMIT }, index
		};
		if (device && cgroup && *cgroup == '/') {
			find_limits("/sys/fs/cgroup", cgroup, device->identity.name, last.limits);
			find_limits("/sys/fs/cgroup/rdma", cgroup, device->identity.name,
				    last.limits);
		}
	}
	evidence->cgroup_handles = last.limits[HANDLES];
	evidence->cgroup_objects = last.limits[OBJECTS];
}
