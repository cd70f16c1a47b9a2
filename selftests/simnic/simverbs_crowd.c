// SPDX-License-Identifier: GPL-2.0
/* Registers or releases many regions at once, each in a thread of its own. */
#include <errno.h>
#include <pthread.h>

#include "simverbs.h"

#define CROWD_MAX 4096

static struct member {
	pthread_t thread;
	struct region region;
	int error;
} members[CROWD_MAX];

static size_t member_count;
static const struct device *crowd_device;
static struct range crowd_range;

static void *join(void *argument)
{
	struct member *member = argument;

	member->error = register_range(crowd_device, &crowd_range, ACCESS, &member->region);
	return NULL;
}

static void *leave(void *argument)
{
	struct member *member = argument;

	member->error = member->error ?: deregister(crowd_device, member->region.handle);
	return NULL;
}

static int run_all(void *(*step)(void *member))
{
	int error = 0;

	for (size_t i = 0; i < member_count; i++)
		members[i].thread = start_thread(step, &members[i]);
	for (size_t i = 0; i < member_count; i++) {
		pthread_join(members[i].thread, NULL);
		error = error ?: members[i].error;
	}
	return error;
}

int register_crowd(const struct device *device, const struct range *range, size_t count)
{
	if (member_count || count > CROWD_MAX)
		return EINVAL;

	crowd_device = device;
	crowd_range = *range;
	member_count = count;
	return run_all(join);
}

int deregister_crowd(void)
{
	int error = run_all(leave);

	member_count = 0;
	return error;
}
