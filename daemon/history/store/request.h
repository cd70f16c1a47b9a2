/* SPDX-License-Identifier: GPL-2.0 */
/* A question to history. It waits on the loop, and is answered on the store's thread. */
#ifndef RDMASCOPE_STORE_REQUEST_H
#define RDMASCOPE_STORE_REQUEST_H

#include "export/view.h"

#define SERIES_NAMES_MAX 16
#define NOT_GIVEN INT64_C(-1)

struct request {
	/* The store's thread has these while it answers. It never looks at the query's model. */
	struct query *query;
	void (*answer)(struct request *request);
	int64_t now_ms, at_ms, since_ms, until_ms, step_ms;
	unsigned int names[SERIES_NAMES_MAX];
	size_t name_count;
	struct printbuf *out;
	unsigned int status;
	char *refusal; /* NULL if there is an answer */

	/* The loop's. It counts against its user until its answer has been sent. */
	TAILQ_ENTRY(request) sibling;
	const struct query *client_query; /* NULL once the client has gone */
	struct stream *stream;		  /* NULL once it has been answered */
	uint64_t asked_ns;
	bool is_away;
};

/* For the courier. NULL if none is ready. */
struct request *request_next(void);
void request_answer(struct request *request);
void request_done(struct request *request);
void requests_stop(void);

/* For the answers. Consumes the message. */
void request_refuse(struct request *request, unsigned int status, char *message);

/* Fills the request in from the query's parameters. NULL, or a malloc'd mistake. */
char *request_parse(struct request *request, const struct query *query);

void answer_why(struct request *request);
void answer_ports(struct request *request);
void answer_jobs(struct request *request);
void answer_timeline(struct request *request);
void answer_summary(struct request *request);

#endif
