/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sheet is one answer in Prometheus's text format, with a bound on its series.
 * Series come in groups, which are kept or left out whole.
 */
#ifndef RDMASCOPE_EXPORT_METRICS_SHEET_H
#define RDMASCOPE_EXPORT_METRICS_SHEET_H

#include "export/view.h"

/* In the order of importance. Within a tier, the group that was made first is kept first. */
enum tier {
	TIER_NODE,
	TIER_FINDINGS,
	TIER_PORTS,
	TIER_ADDRESSES,
	TIER_VICTIMS,
	TIER_PEERS,
	TIER_JOBS,
	TIER_GPUS,
	TIER_PORT_COUNTERS,
	TIER_PROBES,
	TIER_PORT_DETAILS,
	TIER_COUNT
};

struct group {
	uint32_t series;
	uint8_t tier;
	bool omitted;
};

struct sheet {
	const struct query *query;
	const struct model *model;
	struct printbuf *out;

	size_t room; /* for series that are yet to be written */
	bool overflowed;
	struct group *groups;
	size_t group_count, next_group;
	uint64_t omitted[TIER_COUNT];
};

/* Labels as they stand between the braces. Zeroed, it has none. */
struct labels {
	char *text;
	size_t length;
};

/* Its header is written with its first sample. */
struct metric {
	struct sheet *sheet;
	const char *name;
	const char *type;
	const char *help;
	size_t name_length; /* 0 until then */
};

#define METRIC(sheet, type, name, help) ((struct metric){ sheet, name, type, help })
#define GAUGE(sheet, name, help) METRIC(sheet, "gauge", "rdmascope_" name, help)
#define COUNTER(sheet, name, help) METRIC(sheet, "counter", "rdmascope_" name "_total", help)

/* The group of TIER_NODE that every sheet has, and that is never left out. */
#define ALWAYS 0

/* If @fill writes more than @limit series it is run again, and must then make the same groups. */
void sheet_write(const struct query *query, struct printbuf *out, size_t limit,
		 void (*fill)(struct sheet *sheet));

size_t sheet_group(struct sheet *sheet, enum tier tier);
const char *tier_name(enum tier tier);

/* The value may be anybody's text. An empty one is kept, and to Prometheus means no such label. */
void label_add(struct labels *labels, const char *key, const char *value);
void label_add_number(struct labels *labels, const char *key, uint64_t value);
struct labels labels_with(const struct labels *labels, const char *key, const char *value);
struct labels labels_of_port(const struct device *device, const struct port *port);
void labels_free(struct labels *labels);

/* @labels may be NULL. */
void put_count(struct metric *metric, size_t group, const struct labels *labels, uint64_t value);

/* @value is in units of 10^-@decimals, and is written exactly. */
void put_decimal(struct metric *metric, size_t group, const struct labels *labels, uint64_t value,
		 unsigned int decimals);

#define MICRO 6
#define NANO 9

/* One of a histogram's series, whose name has a suffix. */
void put_part(struct metric *metric, const char *suffix, size_t group, const struct labels *labels,
	      uint64_t value, unsigned int decimals);

/* A metric that has one series, which is always kept. */
void put_single(struct metric metric, uint64_t value, unsigned int decimals);

/* A series with one more label. */
void put_labelled(struct metric *metric, size_t group, const struct labels *labels, const char *key,
		  const char *text, uint64_t value);

/* A counter that stands still because it is full or unread would pass for a quiet one. */
bool figure_is_live(const struct figure *figure);

#endif
