// SPDX-License-Identifier: GPL-2.0
/* Sends reports to the daemon without ever blocking, so that a stuck one delays no signal. */
#include <curl/curl.h>
#include <string.h>

#include "cli/fetch.h"
#include "cli/fields.h"
#include "cli/trace.h"

#define HTTP_NO_CONTENT 204
#define HTTP_UNAVAILABLE 503

struct trace_sender {
	CURLM *multi;
	CURL *curl;
	struct curl_slist *headers;
	const char *socket;
	bool busy;
	bool may_retry;
	char answer[256];
	char error[256];
};

static size_t on_answer(char *data, size_t one, size_t size, void *context)
{
	struct trace_sender *sender = context;

	strncat(sender->answer, data,
		MIN(size, sizeof(sender->answer) - strlen(sender->answer) - 1));
	return size;
}

struct trace_sender *trace_sender_new(const char *socket)
{
	struct trace_sender *sender = NEW(struct trace_sender);
	CURL *curl = curl_for_daemon(socket);

	sender->multi = must(curl_multi_init());
	sender->curl = curl;
	sender->socket = socket;
	sender->headers = must(curl_slist_append(NULL, "Content-Type: application/json"));

	curl_easy_setopt(curl, CURLOPT_URL, "http://localhost" TRACE_PATH);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, sender->headers);
	/* A user has few connections, and may be tracing many ranks. */
	curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_answer);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, sender);
	return sender;
}

void trace_sender_free(struct trace_sender *sender)
{
	curl_multi_remove_handle(sender->multi, sender->curl);
	curl_easy_cleanup(sender->curl);
	curl_multi_cleanup(sender->multi);
	curl_slist_free_all(sender->headers);
	free(sender);
}

void trace_send(struct trace_sender *sender, const struct trace_report *report)
{
	json_object *body = trace_report_encode(report);

	curl_multi_remove_handle(sender->multi, sender->curl);
	curl_easy_setopt(sender->curl, CURLOPT_COPYPOSTFIELDS,
			 json_object_to_json_string_ext(body, JSON_C_TO_STRING_PLAIN));
	curl_multi_add_handle(sender->multi, sender->curl);
	json_object_put(body);

	sender->busy = true;
	sender->may_retry = false;
	*sender->answer = '\0';
	snprintf(sender->error, sizeof(sender->error), "the daemon at %s has not answered",
		 sender->socket);
}

static void conclude(struct trace_sender *sender, CURLcode result)
{
	json_object *answer = json_tokener_parse(sender->answer);
	long status = 0, error = 0;

	curl_easy_getinfo(sender->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(sender->curl, CURLINFO_OS_ERRNO, &error);

	sender->busy = false;
	/* It closes such a connection unread, so its answer may be lost. */
	sender->may_retry = status ? status == HTTP_UNAVAILABLE : result != CURLE_COULDNT_CONNECT;
	if (status == HTTP_NO_CONTENT)
		*sender->error = '\0';
	else if (status)
		snprintf(sender->error, sizeof(sender->error), "the daemon answered %ld: %s",
			 status, text_of(answer, "error"));
	else
		snprintf(sender->error, sizeof(sender->error), "cannot reach the daemon at %s: %s",
			 sender->socket, error ? strerror((int)error) : curl_easy_strerror(result));
	json_object_put(answer);
}

void trace_sender_wait(struct trace_sender *sender, int fd, int timeout_ms)
{
	struct curl_waitfd other = { fd, CURL_WAIT_POLLIN };
	const CURLMsg *message;
	int count;

	curl_multi_poll(sender->multi, &other, fd >= 0, timeout_ms, NULL);
	curl_multi_perform(sender->multi, &count);
	message = curl_multi_info_read(sender->multi, &count);
	if (message)
		conclude(sender, message->data.result);
}

bool trace_sender_is_busy(const struct trace_sender *sender)
{
	return sender->busy;
}

bool trace_sender_may_retry(const struct trace_sender *sender)
{
	return sender->may_retry;
}

const char *trace_sender_error(const struct trace_sender *sender)
{
	return *sender->error ? sender->error : NULL;
}
