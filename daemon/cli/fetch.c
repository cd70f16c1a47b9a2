// SPDX-License-Identifier: GPL-2.0
#include "cli/fetch.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>

#include "cli/fields.h"

#define HTTP_OK 200

static size_t on_data(char *data, size_t one, size_t size, void *body)
{
	return printbuf_memappend(body, data, (int)size) < 0 ? 0 : size;
}

void check_socket_path(const char *socket)
{
	if (strlen(socket) >= sizeof((struct sockaddr_un){}.sun_path))
		die(EXIT_USAGE, "the socket path %s is too long", socket);
}

CURL *curl_for_daemon(const char *socket)
{
	CURL *curl = must(curl_easy_init());

	check_socket_path(socket);
	curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	return curl;
}

void fetch_prepare(struct fetch *fetch, const char *socket, const char *target, long patience_s)
{
	CLEANUP(freep) char *url = format("http://localhost/v1/%s", target);
	CURL *curl = curl_for_daemon(socket);

	*fetch = (struct fetch){ curl, must(printbuf_new()) };
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, patience_s);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, fetch->body);
}

static json_object *fail(struct fetch_failure *failure, int error, const char *text)
{
	failure->error = error;
	snprintf(failure->text, sizeof(failure->text), "%s", text);
	return NULL;
}

static json_object *answer_of(const struct fetch *fetch, CURLcode result,
			      struct fetch_failure *failure)
{
	long status = 0, error = 0;
	json_object *answer;

	curl_easy_getinfo(fetch->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(fetch->curl, CURLINFO_OS_ERRNO, &error);
	if (result == CURLE_OPERATION_TIMEDOUT)
		return fail(failure, ETIMEDOUT, "it does not answer");
	if (result == CURLE_COULDNT_CONNECT && error)
		return fail(failure, (int)error, strerror((int)error));
	if (result != CURLE_OK)
		return fail(failure, EPROTO, curl_easy_strerror(result));

	answer = json_tokener_parse(fetch->body->buf);
	if (status == HTTP_OK && json_object_is_type(answer, json_type_object))
		return answer;
	fail(failure, EPROTO,
	     json_object_get_string(field(answer, "error")) ?:
		     as_text("HTTP status %ld, and no answer of rdmascoped's", status));
	json_object_put(answer);
	return NULL;
}

json_object *fetch_finish(struct fetch *fetch, CURLcode result, struct fetch_failure *failure)
{
	json_object *answer = answer_of(fetch, result, failure);

	curl_easy_cleanup(fetch->curl);
	printbuf_free(fetch->body);
	*fetch = (struct fetch){};
	return answer;
}

json_object *fetch_view(const char *socket, const char *target, long patience_s,
			struct fetch_failure *failure)
{
	struct fetch fetch;

	fetch_prepare(&fetch, socket, target, patience_s);
	return fetch_finish(&fetch, curl_easy_perform(fetch.curl), failure);
}
