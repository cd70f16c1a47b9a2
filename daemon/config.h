/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_CONFIG_H
#define RDMASCOPE_CONFIG_H

#include "util.h"

#define DEFAULT_CONFIG "/etc/rdmascope/rdmascoped.conf"
#define LIST_SEPARATORS " \t,\"'"

#define HISTORY_MB_MIN 8

struct config {
	uint64_t interval_ms; /* 0 lets the daemon choose */
	uint64_t event_buffer_kb;
	uint64_t gpu_interval_s; /* 0 is never */
	uint64_t bind_counters;
	uint64_t congestion_key;
	uint64_t read_congestion_log;
	uint64_t probe_enabled;
	uint64_t probe_rounds; /* a second */
	uint64_t probe_keep_open;
	uint64_t probe_service_level;
	uint64_t probe_traffic_class;
	uint64_t history_enabled;
	uint64_t history_mb; /* 0 lets the daemon choose */
	char *probe_peers;
	char *exclude; /* globs, between spaces or commas */
	char *socket;
	char *listen;
	char *state_dir;
	const char *sysfs; /* NULL on a live system */
};

/* Fixed once the loop runs, so that workers may read it. */
extern struct config config;

/* These exit with one line that names the mistake. */
void config_init(void);
void config_load(const char *path, bool must_exist);
void config_set(const char *option, const char *key, const char *value);

bool config_excludes(const char *device);

#endif
