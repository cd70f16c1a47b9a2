/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cluster at one moment, as Prometheus knows it. Times are Unix seconds, and
 * a figure that is unknown is NAN. Everything lasts until the program ends.
 */
#ifndef RDMASCOPE_CLI_FLEET_H
#define RDMASCOPE_CLI_FLEET_H

#include <math.h>

#include "cli/prometheus.h"
#include "diagnose/symptoms.h"

/* Findings this close began together: rules take up to 12 s to open, and nodes sample at their own pace. */
#define TOGETHER_S 30

/* A growing list of pointers. The macros for it evaluate the list more than once. */
#define LIST(type)            \
	struct {              \
		type **items; \
		size_t count; \
	}

#define for_each_item(item, list)                                                           \
	for (typeof(*(list).items) *item##_at = (list).items, item;                         \
	     item##_at && item##_at < (list).items + (list).count && ((item) = *item##_at); \
	     item##_at++)

#define PUSH(list, item)                                                        \
	((list).items = array_grow((list).items, (list).count, sizeof(void *)), \
	 (list).items[(list).count++] = (item))
#define HAS(list, item) list_has((void *const *)(list).items, (list).count, item)
#define SORT(list, compare) \
	((list).count ? qsort((list).items, (list).count, sizeof(void *), compare) : (void)0)
#define PUSH_NEW(list, item) (HAS(list, item) ? NULL : PUSH(list, item))

static inline bool list_has(void *const *items, size_t count, const void *item)
{
	while (count && items[count - 1] != item)
		count--;
	return count;
}

struct fleet_job {
	const char *name;
	LIST(struct node) nodes;
	double usual_tx; /* of its ports that have no finding; 0 until it has been worked out */
};

struct node {
	const char *name; /* Prometheus's instance */
	bool reports;
	bool is_stranger; /* only an address, which no scraped node has */
	bool has_address;
	enum health status;
	double last_seen, started;
	LIST(struct fleet_job) jobs;
	LIST(struct site) sites;
	struct node *leader; /* towards the one that stands for all that it talks with */

	/* Scratch, for whoever looks at a set of nodes. */
	const void *member_of, *peer_of, *group_of;
	size_t tally;
};

/* A port, or where a finding is that has none. */
struct site {
	struct node *node;
	const char *device, *port, *link_layer; /* "" if there is none */
	double tx, rx;				/* shares of the link */
	LIST(struct site) peers;
	bool lists_peers, has_job_peers, has_more_peers;
	bool has_strangers; /* a job's peer has an address that no node is known to have */
	LIST(struct report) reports;
	size_t senders; /* the congested ports that name it */
};

#define IS_SOURCE INT_MAX

/* One node's finding. */
struct report {
	struct site *site;
	enum cause cause;
	enum role role;
	enum severity severity;
	enum confidence confidence;
	bool drain;
	uint32_t consequences; /* the causes that the node has put under it */
	double since;
	LIST(struct fleet_job) jobs[SIDES];

	struct root *root;	  /* NULL until it is explained */
	int closeness;		  /* to that root, or IS_SOURCE */
	const struct root *older; /* one that could explain it, but began long before */
};

enum blame {
	BLAME_NODE,
	BLAME_JOB,
	BLAME_FABRIC,
	BLAME_MISSING, /* on a node that does not report */
	BLAME_UNKNOWN
};

struct root {
	enum cause cause;
	enum blame blame;
	enum confidence confidence;
	LIST(struct report) sources; /* findings that are the fault itself */
	LIST(struct report) victims;
	LIST(struct fleet_job) jobs; /* those blamed */
	LIST(struct site) near;	     /* where it shows, through no fault of theirs */
	LIST(struct node) unseen;    /* where it may be, for all that is known */
	LIST(struct site) or_else;   /* older faults that could account for it after all */
};

struct fleet {
	double time;
	const char *warning;	 /* the server's, or NULL */
	LIST(struct node) nodes; /* by name, without the strangers */
	LIST(struct report) reports;
	LIST(struct root) roots;
	LIST(struct node) strangers;
	size_t reporting;
	void *index; /* of everything that has a name */
};

/* fleet_gather.c. @match is PromQL label matchers, or "". */
void fleet_gather(struct fleet *fleet, struct prometheus *server, const char *match);

/* fleet_contact.c */
int site_compare(const struct site *a, const struct site *b);
struct node *node_group(struct node *node);
void nodes_join(struct node *a, struct node *b);
bool job_is_named(const struct fleet_job *job);
bool site_lists_all_peers(const struct site *site);
bool site_knows_all_peers(const struct site *site);
bool may_be_older(const struct report *report);
struct root *root_new(struct fleet *fleet, enum cause cause, enum blame blame);
void root_add_source(struct root *root, struct report *report);
double root_since(const struct root *root);

/* Makes victims of the findings that the root can explain better than their present root. */
void root_claim_victims(struct fleet *fleet, struct root *root);

/* The steps of the diagnosis, in their order. Each explains some of what is left. */
void find_culprits(struct fleet *fleet);
void find_incasts(struct fleet *fleet);
void find_unfair_shares(struct fleet *fleet);
void explain_the_rest(struct fleet *fleet);

/* fleet_verdict.c */
json_object *fleet_verdict(struct fleet *fleet);

/* fleet_show.c */
void print_fleet(json_object *verdict);

/* fleet_wording.c */
const char *root_summary(const struct root *root);
const char *root_advice(const struct root *root);

#endif
