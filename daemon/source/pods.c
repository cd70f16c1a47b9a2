// SPDX-License-Identifier: GPL-2.0
/* Learns pods' names from the directories in which the kubelet keeps their logs. */
#include "source/pods.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loop.h"
#include "model/job_name.h"
#include "source/source.h"
#include "source/sysfs.h"

#define POD_LOGS "/var/log/pods"	     /* NAMESPACE_NAME_UID/CONTAINER/N.log */
#define CONTAINER_LOGS "/var/log/containers" /* links to those files */

/* A link is made only once its container runs. */
#define FIRST_PAUSE_NS NS_PER_SEC
#define MAX_PAUSE_NS (NS_PER_SEC * 60 * 5)

#define for_each_pod(job)                                                    \
	for (struct job *job = job_after(source_model, POD_PREFIX);          \
	     (job) && !strncmp((job)->name, POD_PREFIX, strlen(POD_PREFIX)); \
	     (job) = RB_NEXT(job_tree, NULL, job))

static struct {
	struct task task;
	bool busy;
	uint64_t read_ns, pause_ns;

	/* The worker's while it is busy. */
	struct pod_record *pods;
	size_t count;
} reader;

/* Whoever can add an entry can name a pod. */
static DIR *open_if_only_root_writes(const char *path)
{
	DIR *directory = open_directory("%s", path);
	struct stat status;

	if (directory && (fstat(dirfd(directory), &status) < 0 || status.st_uid ||
			  (status.st_mode & (S_IWGRP | S_IWOTH)))) {
		closedir(directory);
		return NULL;
	}
	return directory;
}

static void take_pod(const char *directory)
{
	struct pod_record pod;

	if (pod_from_log_directory(directory, &pod))
		*APPEND(reader.pods, reader.count) = pod;
}

/* Newer kubelets let only root list the pods' logs, but anyone can read the links. */
static void read_names(struct task *task)
{
	CLEANUP(closedirp) DIR *pods = open_if_only_root_writes(POD_LOGS);
	CLEANUP(closedirp) DIR *links = open_if_only_root_writes(CONTAINER_LOGS);
	const struct dirent *entry;

	while (pods && (entry = readdir(pods)))
		take_pod(entry->d_name);

	while (links && (entry = readdir(links))) {
		char target[PATH_MAX] = "";

		if (readlinkat(dirfd(links), entry->d_name, target, sizeof(target) - 1) > 0)
			take_pod(basename(dirname(dirname(target))));
	}
}

static void names_read(struct task *task)
{
	for (const struct pod_record *pod = reader.pods; pod < reader.pods + reader.count; pod++) {
		const struct job *job = job_of_pod(source_model, pod->uid);

		if (job && !job->pod)
			source_emit(&(struct record){ .type = RECORD_POD, .pod = *pod });
	}
	free(reader.pods);
	reader.pods = NULL;
	reader.count = 0;
	reader.busy = false;
}

void pods_tick(void)
{
	bool any_nameless = false, any_new = false;
	struct worker *worker;

	for_each_pod(job)
	{
		any_nameless |= !job->pod;
		any_new |= job->added_ns >= reader.read_ns;
	}
	if (reader.busy || !any_nameless ||
	    (!any_new && now_ns() < reader.read_ns + reader.pause_ns))
		return;

	reader.pause_ns = any_new ? FIRST_PAUSE_NS : MIN(2 * reader.pause_ns, MAX_PAUSE_NS);
	reader.read_ns = source_model->now_ns;
	reader.task = (struct task){ .run = read_names, .done = names_read };
	reader.busy = true;

	/* This is rare, so it keeps no thread. */
	worker = worker_new("pods");
	worker_submit(worker, &reader.task);
	worker_release(worker);
}
