// SPDX-License-Identifier: GPL-2.0
/*
 * Names a job after its cgroup.
 *
 * Whoever holds a delegated subtree can name its directories freely, so the search descends only
 * through slices, which systemd never delegates, and directories that a layout spells out.
 */
#include "model/job_name.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include "rdmascope.h"
#include "util.h"

/* A path of this length may have lost its end. */
#define CUT_PATH_LEN (RDMASCOPE_CGROUP_SIZE - 1)

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define SLUID_DIGITS DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"

#define POD_NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyz-."

#define SLUID_LEN 14
#define STATIC_POD_HASH_LEN 32
#define CONTAINER_ID_LEN 64

struct layout {
	const char *kind;
	/* '%' stands for the ID, '*' for any text within one directory's name. */
	const char *pattern;
	/* Returns the length of the ID that text starts with, or 0. */
	size_t (*scan_id)(const char *text);
};

struct match {
	const char *id;
	size_t id_len;
	const char *end;
};

static bool name_has_suffix(const char *name, const char *suffix)
{
	size_t len = strcspn(name, "/");
	size_t suffix_len = strlen(suffix);

	return len > suffix_len && strncmp(name + len - suffix_len, suffix, suffix_len) == 0;
}

static size_t scan_job_id(const char *text)
{
	return strspn(text, DIGITS);
}

static size_t scan_sluid(const char *text)
{
	return text[0] == 's' && strspn(text + 1, SLUID_DIGITS) == SLUID_LEN - 1 ? SLUID_LEN : 0;
}

static size_t scan_pod_uid(const char *text)
{
	static const char uuid[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
	size_t i;

	if (strspn(text, HEX_DIGITS) == STATIC_POD_HASH_LEN)
		return STATIC_POD_HASH_LEN;

	for (i = 0; uuid[i]; i++)
		if (!text[i] || !strchr(uuid[i] == '-' ? "-_" : HEX_DIGITS, text[i]))
			return 0;
	return i;
}

static size_t scan_container_id(const char *text)
{
	return strspn(text, HEX_DIGITS) == CONTAINER_ID_LEN ? CONTAINER_ID_LEN : 0;
}

static size_t scan_unit(const char *text)
{
	/* Every type that holds processes: a FUSE client, for one, runs in its mount unit. */
	static const char *const types[] = { ".service", ".scope", ".mount", ".socket", ".swap" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (name_has_suffix(text, types[i]))
			return strcspn(text, "/");
	return 0;
}

/* The first row that fits wins, so a job comes before anything that could lie beneath it. */
static const struct layout layouts[] = {
	{ "slurm", "/slurm/uid_*/job_%", scan_job_id },
	{ "slurm", "/slurm_*/uid_*/job_%", scan_job_id },
	{ "slurm", "/slurmstepd.scope/job_%", scan_job_id },
	{ "slurm", "/slurmstepd.scope/%", scan_sluid },
	{ "slurm", "/*_slurmstepd.scope/job_%", scan_job_id },
	{ "slurm", "/*_slurmstepd.scope/%", scan_sluid },

	{ "pod", "/kubepods/pod%", scan_pod_uid },
	{ "pod", "/kubepods/*/pod%", scan_pod_uid },
	{ "pod", "/kubelet/kubepods/pod%", scan_pod_uid },
	{ "pod", "/kubelet/kubepods/*/pod%", scan_pod_uid },
	{ "pod", "/*kubepods-*pod%.slice", scan_pod_uid },
	/* A runtime on cgroupfs takes the systemd driver's triple for a relative path. */
	{ "pod", "/*kubepods-*pod%.slice:cri-containerd:*", scan_pod_uid },
	{ "pod", "/containerd.service/*kubepods-*pod%.slice:cri-containerd:*", scan_pod_uid },

	{ "container", "/docker/%", scan_container_id },
	{ "container", "/docker-%.scope", scan_container_id },
	{ "container", "/libpod-%.scope", scan_container_id },
	{ "container", "/libpod_parent/libpod-%", scan_container_id },
	{ "container", "/libpod_parent/*/libpod-%", scan_container_id },

	/* systemd puts '_' before a name that could collide with one of the kernel's files. */
	{ "unit", "/_%", scan_unit },
	{ "unit", "/%", scan_unit },
};

/* Whether path starts with whole directories that fit pattern. Recurses once for each '*'. */
static bool match_pattern(const struct layout *layout, const char *pattern, const char *path,
			  struct match *match)
{
	for (; *pattern; pattern++) {
		if (*pattern == '*') {
			for (; !match_pattern(layout, pattern + 1, path, match); path++)
				if (!*path || *path == '/')
					return false;
			return true;
		}
		if (*pattern == '%') {
			match->id = path;
			match->id_len = layout->scan_id(path);
			if (!match->id_len)
				return false;
			path += match->id_len;
		} else if (*pattern != *path++) {
			return false;
		}
	}
	match->end = path;
	return !*path || *path == '/';
}

static const struct layout *find_layout(const char *path, struct match *match)
{
	bool cut = strlen(path) == CUT_PATH_LEN;

	for (; *path == '/'; path = strchrnul(path + 1, '/')) {
		for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
			if (!match_pattern(&layouts[i], layouts[i].pattern, path, match))
				continue;
			/* What is left of job_123 must not be taken for job 12. */
			if (!cut || *match->end)
				return &layouts[i];
		}
		if (!name_has_suffix(path + 1, ".slice"))
			break;
	}
	return NULL;
}

char *job_name_from_cgroup(const char *cgroup, size_t *root_len)
{
	struct match match = {};
	const struct layout *layout = find_layout(cgroup, &match);
	char *name;

	if (!layout) {
		*root_len = strlen(cgroup);
		return asprintf(&name, "cgroup:%s", cgroup) < 0 ? NULL : name;
	}

	*root_len = match.end - cgroup;
	if (asprintf(&name, "%s:%.*s", layout->kind, (int)match.id_len, match.id) < 0)
		return NULL;

	/* A dash nests slices, so the kubelet writes those of a UID as underscores. */
	if (layout->scan_id == scan_pod_uid)
		for (char *c = strchr(name, '_'); c; c = strchr(c, '_'))
			*c = '-';
	return name;
}

static bool is_pod_name(const char *text)
{
	return *text && !text[strspn(text, POD_NAME_CHARACTERS)];
}

bool pod_is_well_named(const struct pod_record *pod)
{
	return is_pod_name(pod->namespace) && is_pod_name(pod->name) && is_pod_name(pod->uid) &&
	       scan_pod_uid(pod->uid) == strlen(pod->uid);
}

/* A tenant chooses the first two parts, but can put no underscore into them to shift the third. */
bool pod_from_log_directory(const char *directory, struct pod_record *pod)
{
	int end = 0;

	return sscanf(directory, "%63[^_]_%253[^_]_%36[^_]%n", pod->namespace, pod->name, pod->uid,
		      &end) == 3 &&
	       !directory[end] && pod_is_well_named(pod);
}
