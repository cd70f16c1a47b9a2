/* SPDX-License-Identifier: GPL-2.0 */
/* What the answers share. All of this is for the store's thread. */
#ifndef RDMASCOPE_STORE_ANSWER_H
#define RDMASCOPE_STORE_ANSWER_H

#include "history/store/chapter.h"
#include "history/store/document.h"
#include "history/store/request.h"
#include "history/store/store.h"
#include "history/store/wall_time.h"

#define HTTP_BAD_REQUEST 400
#define HTTP_NOT_FOUND 404

/* A frame speaks for the time until the next one is overdue. */
#define FRAME_LASTS_MS 2000

struct interval {
	int64_t since_ms, until_ms;
};

/* The range that is asked for, and the parts of it that a table has. */
struct coverage {
	struct interval range;
	struct interval *covered, *gaps;
	size_t covered_count, gap_count;
};

void coverage_find(struct coverage *coverage, const struct request *request, enum table table);
void coverage_free(struct coverage *coverage);
void put_coverage(json_object *object, const struct coverage *coverage);
json_object *intervals_to_json(const struct interval *intervals, size_t count);

/* A malloc'd sentence that says that there is no history for this time, and what there is. */
char *no_history(const struct request *request, enum table table);

/* An answer is printed in pieces, since a tree of all of it would take far more memory. */
void print_fields(struct printbuf *out, json_object *fields);
void print_list_start(struct printbuf *out, const char *key);
void print_element(struct printbuf *out, json_object *element);
void print_list_end(struct printbuf *out, const char *truncation_key, bool truncated);
void print_end(struct printbuf *out);

/* The findings of a range, oldest first and with their consequences under them. */
json_object *findings_between(const struct request *request, struct interval range,
			      bool *truncated);

void print_series(struct request *request, struct interval range);

#endif
