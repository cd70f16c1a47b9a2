// SPDX-License-Identifier: GPL-2.0
#include "source/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-id128.h>
#include <unistd.h>

#include "config.h"
#include "log.h"
#include "loop.h"
#include "source/counter_sets.h"
#include "source/sysfs.h"

#define NOTE_PREFIX "binding-"
#define UNDO_PATIENCE_S 10
#define NOTES_PATIENCE_S 1

/*
 * Binding takes it to read and the last undoing to write, after which nothing is bound.
 * Nobody holds it while waiting for the state directory.
 */
static pthread_rwlock_t closing = PTHREAD_RWLOCK_INITIALIZER;

/* What the notes say, so that stopping does not depend on reading them. */
struct bound {
	uint32_t device, port;
	uint64_t enabled;
	int error;
};

static pthread_mutex_t remembering = PTHREAD_MUTEX_INITIALIZER;
static struct bound *bound;
static size_t bound_count;

static void remember(uint32_t device, uint32_t port, uint64_t enabled)
{
	size_t i = 0;

	pthread_mutex_lock(&remembering);
	while (i < bound_count && (bound[i].device != device || bound[i].port != port))
		i++;
	*(i < bound_count ? &bound[i] : APPEND(bound, bound_count)) =
		(struct bound){ device, port, enabled };
	pthread_mutex_unlock(&remembering);
}

/* A device's index means nothing after a reboot, so the name has the boot's id. */
static char *note_path(uint32_t device, uint32_t port)
{
	sd_id128_t boot = SD_ID128_NULL;

	sd_id128_get_boot(&boot);
	return format("%s/" NOTE_PREFIX SD_ID128_FORMAT_STR "-%u-%u", config.state_dir,
		      SD_ID128_FORMAT_VAL(boot), device, port);
}

/* The note holds the mask of the optional counters that we enabled. */
static int note_write(const char *path, uint64_t enabled)
{
	int fd, error;

	mkdir(config.state_dir, 0755);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
	if (fd < 0)
		return -errno;
	error = dprintf(fd, "%" PRIu64 "\n", enabled) < 0 ? -errno : 0;
	close(fd);
	return error;
}

/* Left bound, they would cost every reader of the port a firmware command each. */
static void unbind_all(struct nl_sock *socket, uint32_t device, uint32_t port)
{
	struct set_list list = {};

	sets_list(device, &list);
	for (const struct listed_set *set = list.sets; set < list.sets + list.count; set++)
		for (size_t i = 0; set->port == port && i < set->qp_count; i++)
			set_unbind(socket, device, set, set->qps[i]);
	set_list_clear(&list);
}

static int unbind(struct nl_sock *socket, uint32_t device, uint32_t port, uint64_t ours)
{
	struct optional_counters optional;
	enum binding_mode mode;
	int error = binding_mode_get(socket, device, port, &mode);

	if (error)
		return error;

	/* Any other mode is somebody's later doing. */
	if (mode == BINDING_BY_PROCESS) {
		error = binding_mode_set(socket, device, port, false, false);
		if (error)
			return error;
		unbind_all(socket, device, port);
	}
	if (ours && !optional_counters_get(socket, device, port, NULL, &optional))
		optional_counters_set(socket, device, port, optional.enabled & ~ours);
	return 0;
}

static int undo(struct nl_sock *socket, uint32_t device, uint32_t port, const char *note)
{
	int error = unbind(socket, device, port, file_read_number(AT_FDCWD, note));

	/* Otherwise it stays, since a device that has left the namespace may come back still bound. */
	if (!error)
		unlink(note);
	return error;
}

static int bind_port(struct nl_sock *socket, uint32_t device, uint32_t port,
		     const struct driver *driver, const char *note)
{
	struct optional_counters optional;
	uint64_t ours;
	int error;

	optional_counters_get(socket, device, port, driver->set_counters, &optional);
	ours = optional.wanted & ~optional.enabled;
	error = note_write(note, ours);
	if (error)
		return error;

	pthread_rwlock_rdlock(&closing);

	/* Without the byte counters the rest is still worth having. */
	if (!optional.wanted ||
	    (ours && optional_counters_set(socket, device, port, optional.enabled | ours)) ||
	    binding_mode_set(socket, device, port, true, true))
		error = binding_mode_set(socket, device, port, true, false);
	if (!error)
		remember(device, port, ours);
	pthread_rwlock_unlock(&closing);
	if (error)
		undo(socket, device, port, note);
	return error;
}

int binding_establish(uint32_t device, uint32_t port, const struct driver *driver)
{
	CLEANUP(freep) char *note = note_path(device, port);
	CLEANUP(nl_socket_freep) struct nl_sock *socket = NULL;
	bool noted = !access(note, F_OK);
	enum binding_mode mode;
	int error;

	if (!noted && !config.bind_counters)
		return 0;

	socket = rdma_open();
	error = socket ? binding_mode_get(socket, device, port, &mode) : -errno;
	if (!socket || error)
		return error;

	if (noted && mode == BINDING_BY_PROCESS && config.bind_counters) {
		remember(device, port, file_read_number(AT_FDCWD, note));
		return 0;
	}
	if (noted)
		error = undo(socket, device, port, note);
	if (error || !config.bind_counters)
		return error;
	return mode == BINDING_NONE ? bind_port(socket, device, port, driver, note) : -EBUSY;
}

static sem_t finished;

static void undo_all(struct task *task)
{
	CLEANUP(nl_socket_freep) struct nl_sock *socket = rdma_open();

	pthread_rwlock_wrlock(&closing);
	pthread_mutex_lock(&remembering);
	for (struct bound *one = bound; one < bound + bound_count; one++) {
		one->error =
			socket ? unbind(socket, one->device, one->port, one->enabled) : -ENOTCONN;
		if (one->error)
			log_warning("cannot undo the binding of counters: %s",
				    strerror(-one->error));
	}
	sem_post(&finished);

	/* Notes of other boots stay, since they may be another node's. */
	for (struct bound *one = bound; one < bound + bound_count; one++) {
		CLEANUP(freep) char *note = note_path(one->device, one->port);

		if (!one->error)
			unlink(note);
	}
	sem_post(&finished);
}

static bool finishes_within(time_t seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += seconds;
	return !sem_clockwait(&finished, CLOCK_MONOTONIC, &deadline);
}

void bindings_stop(void)
{
	static struct task task = { .run = undo_all };
	static struct worker *worker;

	if (!config.bind_counters || config.sysfs)
		return;

	sem_init(&finished, false, 0);
	worker = worker_new("unbind");
	worker_submit(worker, &task);
	if (!finishes_within(UNDO_PATIENCE_S))
		log_warning("a device is stuck, so counters stay bound until the next start");
	else if (!finishes_within(NOTES_PATIENCE_S))
		log_warning("the state directory does not answer, so the notes of bindings stay");
}
