/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Goes through the frames of a time as one viewer may see them. A job's users are added
 * up frame by frame, and so are all the jobs that the viewer may not see.
 */
#ifndef RDMASCOPE_STORE_SCAN_H
#define RDMASCOPE_STORE_SCAN_H

#include "history/store/answer.h"

#define OTHERS "others"

/* A port, a job, or the others. */
struct entity {
	RB_ENTRY(entity) node;
	char *name; /* of the device or the job */
	uint32_t port;
	json_object *description; /* the latest */
	double bytes;		  /* while the busiest are being found */
	void *data;		  /* the visitor's, which is freed with it */
};

RB_HEAD(entity_tree, entity);
RB_PROTOTYPE(entity_tree, entity, node, entity_compare)

struct scan {
	const struct query *query;
	enum table table;
	struct interval range; /* frames after its start, up to its end */
	bool is_moment;	       /* only the last frame up to its end */
	int64_t run;	       /* 0 is any */
	const uid_t *uid;      /* NULL is any */
	bool wanted[NAME_COUNT];
	void (*visit)(struct scan *scan, struct entity *entity, unsigned int name,
		      const struct stretch *stretch);

	struct entity_tree entities;
	size_t count;
	bool is_closed; /* to entities that it does not have yet */
	bool truncated;

	/* For the visitor. */
	const int64_t *times_us;
	int64_t covered_from_us; /* later than the block's start, if that follows a gap */
	int64_t moment_ms;	 /* the frame's time, or 0 if none was found */
};

/* Narrows the scan down to the jobs with the most traffic, and closes it to the rest. */
void scan_choose_busiest(struct scan *scan, size_t count);

void scan_run(struct scan *scan);
void scan_free(struct scan *scan);

#endif
