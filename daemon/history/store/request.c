// SPDX-License-Identifier: GPL-2.0
/* History's views, and the queue of the questions put to them. */
#include "history/store/request.h"

#include <malloc.h>

#include "config.h"
#include "export/http.h"
#include "history/store/capture.h"
#include "history/store/courier.h"
#include "history/store/history.h"
#include "loop.h"

/* Every job of a node may end at once, and each one's epilog ask. */
#define PRIVILEGED_MAX 64
#define ORDINARY_MAX 8
#define PER_USER_MAX 3

#define WAIT_MAX_NS (20 * NS_PER_SEC)
#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

/* A job's last events may still be in the kernel when its epilog asks. */
#define EVENTS_ARRIVE_NS (200 * NS_PER_MS)
#define CREDIT_WAIT_MAX_NS (4 * NS_PER_SEC)

struct history_view {
	struct view view;
	void (*answer)(struct request *request);
};

static TAILQ_HEAD(, request) requests = TAILQ_HEAD_INITIALIZER(requests);
static sd_event_source *timer;

static void request_free(struct request *request)
{
	query_free(request->query);
	printbuf_free(request->out);
	free(request->refusal);
	free(request);
}

static void forget_if_unused(struct request *request)
{
	if (request->client_query || request->is_away)
		return;
	TAILQ_REMOVE(&requests, request, sibling);
	request_free(request);
}

static void release(const struct query *query)
{
	struct request *request;

	TAILQ_FOREACH(request, &requests, sibling)
		if (request->client_query == query)
			break;
	request->client_query = NULL;
	forget_if_unused(request);
	malloc_trim(0);
}

/* The request may be gone after these two. */
static void turn_away(struct request *request, unsigned int status, char *message)
{
	struct stream *stream = request->stream;

	request->stream = NULL;
	http_refuse_deferred(stream, status, message);
}

static void deliver(struct request *request)
{
	struct stream *stream = request->stream;
	struct printbuf *out = request->out;

	request->stream = NULL;
	request->out = NULL;
	http_answer_deferred(stream, out);
}

/* NULL, or a malloc'd reason why no question can be answered now. */
static char *unavailable(void)
{
	if (!config.history_enabled)
		return format("history is turned off: history.enabled is 0");
	if (courier_blocked_ns())
		return format("the state directory %s does not answer", config.state_dir);
	return NULL;
}

static struct request *first_unanswered(void)
{
	struct request *request;

	TAILQ_FOREACH(request, &requests, sibling)
		if (request->stream)
			break;
	return request;
}

static int on_look(sd_event_source *source, uint64_t time_us, void *data)
{
	struct request *request;

	while ((request = first_unanswered())) {
		char *reason = unavailable();

		if (!reason && now_ns() < request->asked_ns + WAIT_MAX_NS)
			break;
		turn_away(request, MHD_HTTP_SERVICE_UNAVAILABLE,
			  reason ?: format("history is busy with other queries; try again"));
	}
	courier_dispatch();
	if (first_unanswered())
		loop_timer_set(timer, now_ns() + LOOK_INTERVAL_NS);
	return 0;
}

static bool has_room(const struct viewer *viewer)
{
	unsigned int alike = 0, same_user = 0;
	const struct request *request;

	TAILQ_FOREACH(request, &requests, sibling) {
		alike += request->query->viewer.sees_all == viewer->sees_all;
		same_user += request->query->viewer.uid == viewer->uid;
	}
	return viewer->sees_all ? alike < PRIVILEGED_MAX :
				  alike < ORDINARY_MAX && same_user < PER_USER_MAX;
}

/* It has a copy of the query, since it may outlast its client. */
static struct request *request_new(const struct query *query)
{
	struct request *request = NEW(struct request);

	request->query = query_new(query->view, query->model, &query->viewer);
	request->query->device = query->device ? must(strdup(query->device)) : NULL;
	request->query->job = query->job ? must(strdup(query->job)) : NULL;
	request->query->limit = query->limit;
	request->answer = container_of(query->view, struct history_view, view)->answer;
	request->client_query = query;
	request->asked_ns = now_ns();
	return request;
}

static char *defer(const struct query *query, struct stream *stream, unsigned int *status)
{
	struct request *request = request_new(query);
	char *refusal = request_parse(request, query);

	*status = refusal ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_SERVICE_UNAVAILABLE;
	refusal = refusal ?: unavailable();
	if (!refusal && !has_room(&query->viewer))
		refusal = format("too many queries of history are waiting; try again");
	if (refusal) {
		request_free(request);
		return refusal;
	}

	request->stream = stream;
	TAILQ_INSERT_TAIL(&requests, request, sibling);
	timer = timer ?: loop_timer_new(on_look, NULL);
	loop_timer_set(timer, now_ns());
	return NULL;
}

static bool is_ready(const struct request *request)
{
	const struct query *query = request->query;
	uint64_t waited_ns = now_ns() - request->asked_ns;

	if (request->answer != answer_summary)
		return true;
	return waited_ns > EVENTS_ARRIVE_NS &&
	       (job_post_now(query->model, query->job, &query->viewer) ||
		waited_ns > CREDIT_WAIT_MAX_NS);
}

static struct request *first_ready(bool privileged)
{
	struct request *request;

	TAILQ_FOREACH(request, &requests, sibling)
		if (request->stream && request->query->viewer.sees_all == privileged &&
		    is_ready(request))
			break;
	return request;
}

struct request *request_next(void)
{
	struct request *request = first_ready(true) ?: first_ready(false);

	if (request) {
		request->is_away = true;
		request->now_ms = wall_ms(now_ns());
	}
	return request;
}

void request_refuse(struct request *request, unsigned int status, char *message)
{
	free(request->refusal);
	request->refusal = message;
	request->status = status;
}

void request_answer(struct request *request)
{
	char *failure;

	request->out = must(printbuf_new());
	request->answer(request);
	failure = store_end_reading();
	if (failure)
		request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, failure);
}

void request_done(struct request *request)
{
	request->is_away = false;
	if (!request->stream)
		forget_if_unused(request);
	else if (request->refusal)
		turn_away(request, request->status, must(strdup(request->refusal)));
	else
		deliver(request);
}

void requests_stop(void)
{
	struct request *request;

	while ((request = first_unanswered()))
		turn_away(request, MHD_HTTP_SERVICE_UNAVAILABLE, format("the daemon is stopping"));
}

#define VIEW(path, parameters)                                                  \
	{                                                                       \
		path, JSON_TYPE, parameters, .defer = defer, .release = release \
	}
#define TIMES (PARAMETER_AT | PARAMETER_RANGE)

static const struct history_view views[] = {
	{ VIEW("/v1/why", TIMES), answer_why },
	{ VIEW("/v1/ports", TIMES | PARAMETER_DEVICE), answer_ports },
	{ VIEW("/v1/jobs", TIMES | PARAMETER_JOB | PARAMETER_LIMIT), answer_jobs },
	{ VIEW("/v1/history", PARAMETER_RANGE | PARAMETER_SERIES | PARAMETER_DEVICE |
				      PARAMETER_JOB | PARAMETER_LIMIT),
	  answer_timeline },
	{ VIEW("/v1/summary", PARAMETER_JOB), answer_summary },
};

const struct view *history_view(const char *path, bool has_time)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (!strcmp(path, views[i].view.path) && (has_time || !view_find(path)))
			return &views[i].view;
	return NULL;
}
