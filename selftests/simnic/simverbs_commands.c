// SPDX-License-Identifier: GPL-2.0
/* A command is a word and up to four numbers. Its answer is a line: an errno and two results. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "../standin/abi.h"
#include "simverbs.h"

#define DEVICES_MAX 8
#define BUFFERS_MAX 1024
#define SOURCES_MAX 64
#define KEPT_MAX 4096
#define ARGUMENTS 4

/* What a churn picks from. */
struct source {
	const struct device *device;
	struct range range;
};

static struct device devices[DEVICES_MAX];
static struct buffer buffers[BUFFERS_MAX];
static struct source sources[SOURCES_MAX];
static size_t device_count, buffer_count, source_count;
static uint64_t results[2];

/* What the present command's first argument names. */
static struct buffer *buffer;
static const struct device *device;
static uint32_t handle;

static const struct device *chosen = devices;

/* Handles are per device, so the number of a region or a queue holds both. */
static uint64_t object_number(uint32_t new_handle)
{
	return (uint64_t)new_handle * DEVICES_MAX + (chosen - devices);
}

/* Without an export, the file descriptor is one that is not open. */
static struct range part(const struct buffer *whole, uint64_t offset, uint64_t length, bool dmabuf)
{
	if (dmabuf)
		return (struct range){ offset, length,
				       whole->dmabuf < 0 ? INT32_MAX : whole->dmabuf };
	return (struct range){ whole->address + offset, length, -1 };
}

static struct buffer *find_buffer(uint64_t number)
{
	return number < buffer_count && buffers[number].size ? &buffers[number] : NULL;
}

static int use(const uint64_t *args)
{
	if (args[0] >= device_count)
		return ENODEV;
	chosen = &devices[args[0]];
	return 0;
}

static int alloc(const uint64_t *args)
{
	int error;

	if (buffer_count == BUFFERS_MAX)
		return E2BIG;
	error = allocate_buffer(&buffers[buffer_count], args[0], args[1], args[2]);
	if (!error) {
		results[1] = buffers[buffer_count].address;
		results[0] = buffer_count++;
	}
	return error;
}

static int free_memory(const uint64_t *args)
{
	free_buffer(buffer);
	return 0;
}

static int export_dmabuf(const uint64_t *args)
{
	int error = export_buffer(buffer, args[1]);
	struct stat status;

	if (error)
		return error;
	if (fstat(buffer->dmabuf, &status))
		return errno;
	results[0] = status.st_ino;
	return 0;
}

static int move(const uint64_t *args)
{
	struct standin_move request = { buffer->dmabuf, args[1] };

	return ioctl(buffer->fd, STANDIN_MOVE, &request) ? errno : 0;
}

static int gdr_pin(const uint64_t *args)
{
	return ioctl(buffer->fd, STANDIN_GDR_PIN, args[1]) ? errno : 0;
}

static int gdr_unpin(const uint64_t *args)
{
	return ioctl(buffer->fd, STANDIN_GDR_UNPIN) ? errno : 0;
}

static int add_region(struct range range, uint32_t access)
{
	struct region region = { 0 };
	int error = register_range(chosen, &range, access, &region);

	results[0] = object_number(region.handle);
	results[1] = region.lkey;
	return error;
}

static int reg(const uint64_t *args)
{
	return add_region(part(buffer, args[3], args[1], false), args[2]);
}

static int reg_dmabuf(const uint64_t *args)
{
	return add_region(part(buffer, args[3], args[1], true), args[2]);
}

static int reg_raw(const uint64_t *args)
{
	return add_region((struct range){ args[0], args[1], -1 }, args[2]);
}

static int change_region(uint32_t flags, struct range range, uint32_t access)
{
	struct region region = { .handle = handle };
	int error = reregister(device, flags, &range, access, &region);

	results[0] = region.lkey;
	return error;
}

static int rereg(const uint64_t *args)
{
	return change_region(REREG_ACCESS, (struct range){ 0 }, args[1]);
}

static int retarget(const uint64_t *args)
{
	const struct buffer *target = find_buffer(args[1]);

	return target ? change_region(REREG_TRANSLATION, part(target, 0, args[2], false), 0) :
			ENOENT;
}

static int dereg(const uint64_t *args)
{
	return deregister(device, handle);
}

static int queue(const uint64_t *args)
{
	struct range range = part(buffer, 0, args[1], args[2]);
	uint32_t cq;
	int error = create_cq(chosen, &range, &cq);

	results[0] = object_number(cq);
	return error;
}

static int unqueue(const uint64_t *args)
{
	return destroy_cq(device, handle);
}

static int crowd(const uint64_t *args)
{
	struct range range = part(buffer, 0, args[1], args[2]);

	return register_crowd(chosen, &range, args[3]);
}

static int uncrowd(const uint64_t *args)
{
	return deregister_crowd();
}

static int mix(const uint64_t *args)
{
	if (source_count == SOURCES_MAX || !args[1])
		return EINVAL;
	sources[source_count++] = (struct source){ chosen, part(buffer, 0, args[1], args[2]) };
	return 0;
}

/* Each new region replaces one of those kept, which outlive the command, or is dropped at once. */
static int churn(const uint64_t *args)
{
	static struct {
		const struct device *device;
		uint32_t handle;
	} kept[KEPT_MAX];
	unsigned short state[3] = { args[1] >> 32, args[1] >> 16, args[1] };
	const uint64_t count = args[0], keep = args[2];
	int error = 0;

	if (!source_count || keep > KEPT_MAX)
		return EINVAL;
	while (!error && results[0] < count) {
		const struct source *source = &sources[nrand48(state) % source_count];
		struct range range = source->range;
		struct region region = { 0 };
		size_t slot = keep ? nrand48(state) % keep : 0;

		range.length = 1 + nrand48(state) % range.length;
		error = register_range(source->device, &range, ACCESS, &region);
		if (error)
			break;
		results[0]++;
		results[1] += range.length;
		if (!keep) {
			error = deregister(source->device, region.handle);
			continue;
		}
		if (kept[slot].device)
			error = deregister(kept[slot].device, kept[slot].handle);
		kept[slot].device = source->device;
		kept[slot].handle = region.handle;
	}
	return error;
}

static const struct command {
	const char *name;
	int (*run)(const uint64_t *args);
	enum {
		NUMBER,
		BUFFER,
		OBJECT
	} first;
} commands[] = {
	{ "use", use, NUMBER },
	{ "alloc", alloc, NUMBER },
	{ "free", free_memory, BUFFER },
	{ "export", export_dmabuf, BUFFER },
	{ "move", move, BUFFER },
	{ "gdrpin", gdr_pin, BUFFER },
	{ "gdrunpin", gdr_unpin, BUFFER },
	{ "reg", reg, BUFFER },
	{ "regfd", reg_dmabuf, BUFFER },
	{ "regraw", reg_raw, NUMBER },
	{ "rereg", rereg, OBJECT },
	{ "retarget", retarget, OBJECT },
	{ "dereg", dereg, OBJECT },
	{ "queue", queue, BUFFER },
	{ "unqueue", unqueue, OBJECT },
	{ "crowd", crowd, BUFFER },
	{ "uncrowd", uncrowd, NUMBER },
	{ "mix", mix, BUFFER },
	{ "churn", churn, NUMBER },
	{ 0 },
};

static int run(char *line)
{
	const char *name = strsep(&line, " \n");
	const struct command *entry = commands;
	uint64_t args[ARGUMENTS] = { 0 };

	while (entry->name && strcmp(entry->name, name) != 0)
		entry++;
	if (!entry->name)
		return ENOSYS;
	for (size_t i = 0; line && i < ARGUMENTS; i++)
		args[i] = strtoull(line, &line, 0);

	buffer = find_buffer(args[0]);
	device = &devices[args[0] % DEVICES_MAX];
	handle = args[0] / DEVICES_MAX;
	if ((entry->first == BUFFER && !buffer) ||
	    (entry->first == OBJECT && device >= devices + device_count))
		return ENOENT;
	return entry->run(args);
}

void serve_commands(char *const *names, size_t count)
{
	char line[128];

	if (count > DEVICES_MAX)
		errx(2, "at most %d devices", DEVICES_MAX);
	for (; device_count < count; device_count++)
		devices[device_count] = open_device(names[device_count]);

	while (fgets(line, sizeof(line), stdin)) {
		int error;

		memset(results, 0, sizeof(results));
		error = run(line);
		printf("%d %" PRIu64 " %" PRIu64 "\n", error, results[0], results[1]);
		fflush(stdout);
	}
}
