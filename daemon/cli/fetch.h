/* SPDX-License-Identifier: GPL-2.0 */
/* Requests for those who carry on when the daemon does not answer. */
#ifndef RDMASCOPE_CLI_FETCH_H
#define RDMASCOPE_CLI_FETCH_H

#include <curl/curl.h>
#include <json.h>
#include <printbuf.h>

/* These exit if the path cannot be a socket's. */
void check_socket_path(const char *socket);
CURL *curl_for_daemon(const char *socket);

struct fetch {
	CURL *curl;
	struct printbuf *body;
};

struct fetch_failure {
	int error; /* of connect(), ETIMEDOUT, or EPROTO for an answer that is of no use */
	char text[256];
};

/* Leaves it to the caller to perform the transfer. A target is such as "mrs?limit=1". */
void fetch_prepare(struct fetch *fetch, const char *socket, const char *target, long patience_s);

/* Frees the transfer. Gives its answer, or NULL and the failure. */
json_object *fetch_finish(struct fetch *fetch, CURLcode result, struct fetch_failure *failure);

/* Both, and the wait between them. */
json_object *fetch_view(const char *socket, const char *target, long patience_s,
			struct fetch_failure *failure);

#endif
