/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdmascope top. A page is a stack of panes, and a pane shows the rows of one listing. Enter opens
 * a row's own page on top of the present one.
 */
#ifndef RDMASCOPE_CLI_TOP_H
#define RDMASCOPE_CLI_TOP_H

#include "cli/fields.h"
#include "cli/top_feed.h"
#include "cli/top_paint.h"
#include "cli/top_series.h"

#define PANES_MAX 5
#define COLUMNS_MAX 20
#define FILTER_MAX 64

struct top;
struct pane;

enum page_kind {
	PAGE_NONE,
	PAGE_OVERVIEW,
	PAGE_PORT,
	PAGE_JOB,
	PAGE_GPU,
	PAGE_FINDING,
	PAGE_STATUS,
	PAGE_HELP,
	PAGE_KINDS
};

/* It points into the feed's answers, and lasts until the page is next filled. */
struct row {
	const struct top *top;
	json_object *data, *parent;
	char *key; /* the same from one answer to the next */

	enum page_kind opens;
	const char *subject; /* of that page; NULL if it is the key */

	double sort_value, tie_value;
	char *sort_text;
};

struct cell {
	const char *text; /* lasts as those of fields.h do */
	double value;	  /* of a column of numbers; NAN if it is unknown */
	enum tone tone;
};

struct column {
	const char *title;
	struct cell (*cell)(const struct row *row, const char *argument); /* NULL for a sparkline */
	const char *argument;
	int width;  /* of a number; text takes what it needs */
	int rank;   /* on a narrow screen, the highest is the first to go */
	bool waits; /* it is left out until some row has had something to show */
	enum measure measure;
};

struct listing {
	void (*collect)(struct top *top, struct pane *pane);
	const struct column *columns; /* until one with no title. The last takes what is left */
	const char *sorted_by;	      /* a title; NULL keeps the daemon's order */
	const char *ties_by;
	const char *if_empty; /* NULL hides an empty pane */

	/* Instead, for a pane of text: it writes the lines to stdout. */
	void (*print)(const struct top *top);
};

struct pane {
	const struct listing *listing;
	const struct column *sorted_by;
	bool reversed;
	uint32_t awake; /* the columns that wait no longer */

	struct row *rows;
	size_t count, unfiltered;
	bool truncated; /* by the limit of the request */
	json_object *text;

	char *selected; /* a key; until the user moves, NULL for whatever is first */
	size_t cursor, first;
	int height; /* of its rows, as last drawn */
};

struct page {
	struct page *back;
	enum page_kind kind;
	char *subject;
	json_object *about; /* the subject's row, as last seen */
	bool gone;

	struct pane panes[PANES_MAX];
	size_t pane_count, focus;
	bool zoomed;
	char filter[FILTER_MAX];
};

struct top {
	struct feed feed;
	struct page *page;
	bool typing;	 /* a filter */
	bool own_scales; /* each sparkline goes by its own peak */
};

/* top_listings.c */
extern const struct listing findings_listing, ports_listing, jobs_listing, gpus_listing,
	finding_ports_listing, finding_jobs_listing, port_jobs_listing, counters_listing,
	gpu_uses_listing, qps_listing, mrs_listing;

/* top_rows.c */
void collect_findings(struct top *top, struct pane *pane);
void collect_ports(struct top *top, struct pane *pane);
void collect_jobs(struct top *top, struct pane *pane);
void collect_gpus(struct top *top, struct pane *pane);
void collect_port_jobs(struct top *top, struct pane *pane);
void collect_counters(struct top *top, struct pane *pane);
void collect_gpu_uses(struct top *top, struct pane *pane);
void collect_qps(struct top *top, struct pane *pane);
void collect_mrs(struct top *top, struct pane *pane);

/* The row that a page is about, or NULL. */
json_object *find_subject(const struct top *top, const struct page *page);

/* The open port, with every counter. NULL until it has come. */
json_object *whole_port(const struct top *top);

bool has_name(json_object *names, const char *name);

/* top_text.c */
extern const struct listing facts_listing, finding_listing, status_listing, help_listing;

/* top_pane.c */
void pane_init(struct pane *pane, const struct listing *listing);
void pane_free(struct pane *pane);

/* Takes over the key. */
struct row *pane_add(struct top *top, struct pane *pane, json_object *data, char *key);
void pane_fill(struct top *top, struct pane *pane);
void pane_move(struct pane *pane, long rows);
void pane_sort_by_next(struct pane *pane, int step);
bool pane_is_shown(const struct pane *pane);
bool pane_has_column(const struct pane *pane, const struct column *column);

/* top_page.c */
void page_open(struct top *top, enum page_kind kind, const char *subject);
void page_close(struct top *top);
void page_fill(struct top *top);
void page_focus_next(struct page *page, int step);
const char *page_title(const struct page *page);

/* top_keys.c. read_key() gives ERR if there is none, and take_key() whether to carry on. */
int read_key(void);
bool take_key(struct top *top, int key);

/* top_screen.c, top_table.c and top_graph.c */
void draw_screen(struct top *top);
void draw_pane(const struct top *top, struct pane *pane, const struct area *area, bool focused);
void draw_sparkline(const struct row *row, enum measure measure, const struct area *area);
void draw_graphs(const struct top *top, const struct area *area);

#endif
