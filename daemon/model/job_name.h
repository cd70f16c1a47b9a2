/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_MODEL_JOB_NAME_H
#define RDMASCOPE_MODEL_JOB_NAME_H

#include <stdbool.h>
#include <stddef.h>

#define POD_PREFIX "pod:"

/* What the kubelet calls a pod. The sizes are Kubernetes' limits. */
struct pod_record {
	char uid[37];
	char namespace[64];
	char name[254];
};

/*
 * Returns a malloc'd name, or NULL without memory. *root_len is the length of the prefix of cgroup
 * that is the job's own cgroup.
 *
 * cgroup is absolute from the hierarchy's root, without the mount point. The name is the job's
 * identity: one name can have several roots. docs/jobs.md lists the layouts.
 */
char *job_name_from_cgroup(const char *cgroup, size_t *root_len);

/* Whether Kubernetes would allow these characters, none of which needs escaping anywhere. */
bool pod_is_well_named(const struct pod_record *pod);

/* Reads NAMESPACE_NAME_UID, as the kubelet names a pod's log directory. */
bool pod_from_log_directory(const char *directory, struct pod_record *pod);

#endif
