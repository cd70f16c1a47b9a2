// SPDX-License-Identifier: GPL-2.0
#include "source/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "source/sysfs.h"

#define CGROUPS "/sys/fs/cgroup"
#define HOST_CGROUP_NAMESPACE 0xEFFFFFFB /* the kernel's PROC_CGROUP_INIT_INO */
#define WALK_DESCRIPTORS 16

/* The host's path of the root of our cgroup namespace. Empty if that is the host's too. */
static char namespace_root[RDMASCOPE_CGROUP_SIZE];

static FILE *open_proc(pid_t thread, const char *name)
{
	CLEANUP(freep) char *path = format("/proc/%d/%s", thread, name);

	return fopen(path, "re");
}

static bool read_status(pid_t thread, struct process *process)
{
	CLEANUP(fclosep) FILE *file = open_proc(thread, "status");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "Tgid:", strlen("Tgid:")))
			process->pid = (pid_t)strtol(line + strlen("Tgid:"), NULL, 10);
		if (!strncmp(line, "Uid:", strlen("Uid:"))) {
			process->uid = strtoul(line + strlen("Uid:"), NULL, 10);
			return true;
		}
	}
	return false;
}

/* The hierarchies in the module's order of preference; 0 is one that names no job. */
static int hierarchy_rank(char *controllers)
{
	const char *controller;
	int rank = 0;

	if (!*controllers)
		return 2;
	while ((controller = strsep(&controllers, ","))) {
		if (!strcmp(controller, "freezer"))
			return 3;
		if (!strcmp(controller, "pids"))
			rank = 1;
	}
	return rank;
}

/* /proc gives paths from our namespace's root, such as /../../other. NULL if that is unknown. */
static char *host_path_of(const char *path)
{
	const char *end = strchr(namespace_root, '\0');

	for (; !strncmp(path, "/..", 3) && (!path[3] || path[3] == '/'); path += 3) {
		end = memrchr(namespace_root, '/', end - namespace_root);
		if (!end)
			return NULL;
	}
	if (end == namespace_root)
		return must(strdup(*path ? path : "/"));
	return format("%.*s%s", (int)(end - namespace_root), namespace_root,
		      strcmp(path, "/") ? path : "");
}

static void read_cgroup(pid_t thread, struct process *process)
{
	CLEANUP(fclosep) FILE *file = open_proc(thread, "cgroup");
	CLEANUP(freep) char *line = NULL;
	size_t capacity = 0;
	int best = 0;

	/* Each line is "ID:CONTROLLERS:PATH". The kernel allows no newline in a cgroup's name. */
	while (file && getline(&line, &capacity, file) > 0) {
		CLEANUP(freep) char *host_path = NULL;
		char *path = line, *controllers;
		int rank;

		line[strcspn(line, "\n")] = '\0';
		strsep(&path, ":");
		controllers = strsep(&path, ":");
		host_path = path ? host_path_of(path) : NULL;
		if (!host_path)
			continue;

		rank = strcmp(host_path, "/") != 0 ? hierarchy_rank(controllers) : 0;
		if (rank > best || !*process->cgroup)
			snprintf(process->cgroup, sizeof(process->cgroup), "%s",
				 rank ? host_path : "/");
		best = MAX(best, rank);
	}
}

void process_read(pid_t thread, struct process *process)
{
	CLEANUP(freep) char *comm = format("/proc/%d/comm", thread);

	*process = (struct process){ .pid = thread };
	if (!read_status(thread, process))
		return;
	file_read_text(AT_FDCWD, comm, process->comm, sizeof(process->comm));

	/* The daemon has no verbs resources but the probe's. */
	if (process->pid == getpid())
		snprintf(process->cgroup, sizeof(process->cgroup), RDMASCOPE_PROBE_OWNER);
	else
		read_cgroup(thread, process);
}

static int note_if_ours(const char *path, const struct stat *status, int type, struct FTW *place)
{
	CLEANUP(freep) char *members = format("%s/cgroup.procs", path);
	CLEANUP(fclosep) FILE *file = type == FTW_D ? fopen(members, "re") : NULL;
	char line[32];

	while (file && fgets(line, sizeof(line), file)) {
		if (strtol(line, NULL, 10) == getpid()) {
			snprintf(namespace_root, sizeof(namespace_root), "%s",
				 path + strlen(CGROUPS));
			return true;
		}
	}
	return false;
}

/*
 * Kubernetes puts an unprivileged container at the root of a cgroup namespace of its own, and no
 * file says where that is. The DaemonSet mounts the host's hierarchy, in which we find ourselves.
 */
void processes_start(void)
{
	struct process self = {};
	struct stat namespace;

	if (config.sysfs || stat("/proc/self/ns/cgroup", &namespace) < 0 ||
	    namespace.st_ino == HOST_CGROUP_NAMESPACE)
		return;

	read_cgroup(getpid(), &self);
	if (!strcmp(self.cgroup, "/"))
		nftw(CGROUPS, note_if_ours, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
}
