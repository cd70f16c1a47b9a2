// SPDX-License-Identifier: GPL-2.0
/* One request to the daemon. */
#include "cli/request.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#include "cli/fetch.h"
#include "cli/output.h"

/* The daemon sends something at least every 5 seconds, even on a quiet stream. */
#define SILENCE_LIMIT_S 15L
#define HTTP_OK 200
#define HTTP_BAD_REQUEST 400
#define HTTP_NOT_FOUND 404

struct transfer {
	const struct invocation *invocation;
	const struct raw_reader *raw; /* with neither of these, the answer is shown */
	const struct question *question;
	json_object *answer; /* to the question */
	CURL *curl;
	json_tokener *tokener;
	long status;
	bool answered;
};

static void take_object(struct transfer *transfer, json_object *object)
{
	const struct invocation *invocation = transfer->invocation;
	const struct question *question = transfer->question;
	bool is_lacking =
		question && question->may_be_lacking && transfer->status == HTTP_NOT_FOUND;

	if (transfer->status != HTTP_OK && !is_lacking) {
		CLEANUP(freep) char *reason = with_local_times(text_of(object, "error"));

		die(transfer->status == HTTP_BAD_REQUEST ? EXIT_USAGE : EXIT_FAILURE, "%s", reason);
	}
	if (!question)
		invocation->command->show(invocation, object);
	else if (!is_lacking && !transfer->answer)
		transfer->answer = json_object_get(object);
	json_object_put(object);
	transfer->answered = true;
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;

	curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
	if (transfer->raw && transfer->status == HTTP_OK) {
		transfer->raw->take(data, size);
		transfer->answered = true;
	} else if (transfer->invocation->json && !transfer->question &&
		   transfer->status == HTTP_OK) {
		fwrite(data, 1, size, stdout);
		transfer->answered = true;
	} else {
		for (size_t done = 0; done < size;
		     done += json_tokener_get_parse_end(transfer->tokener)) {
			json_object *object = json_tokener_parse_ex(transfer->tokener, data + done,
								    (int)(size - done));

			if (object)
				take_object(transfer, object);
			else if (json_tokener_get_error(transfer->tokener) != json_tokener_continue)
				die(EXIT_FAILURE, "%s answered with HTTP status %ld and no JSON",
				    transfer->invocation->socket, transfer->status);
		}
	}

	flush_output();
	return size;
}

const char *as_job_name(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789")] ? as_text("slurm:%s", text) :
								    text;
}

void request_parameters(const struct invocation *invocation,
			void (*add)(void *data, const char *name, const char *value), void *data)
{
	const char *const *options = invocation->options;
	const char *const pairs[][2] = {
		{ "device", options[OPTION_DEVICE] },
		{ "job", as_job_name(options[OPTION_JOB]) },
		{ "recent", options[OPTION_RECENT] },
		{ "follow", options[OPTION_NO_FOLLOW] ? "0" : NULL },
		{ "limit", options[OPTION_LIMIT] ?:
				   (invocation->json ? NULL : invocation->command->table_limit) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (pairs[i][1])
			add(data, pairs[i][0], pairs[i][1]);
}

static void add_parameter(void *url, const char *name, const char *value)
{
	CLEANUP(freep) char *pair = value ? format("%s=%s", name, value) : NULL;

	if (pair)
		curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE);
}

static void add_seconds(CURLU *url, const char *name, int64_t time_us)
{
	CLEANUP(freep)
	char *seconds =
		format("%" PRId64 ".%06" PRId64, time_us / US_PER_SEC, time_us % US_PER_SEC);

	add_parameter(url, name, time_us ? seconds : NULL);
}

static CURLU *url_of(const char *view, struct period period)
{
	CLEANUP(freep) char *text = format("http://localhost/v1/%s", view);
	CURLU *url = must(curl_url());

	curl_url_set(url, CURLUPART_URL, text, 0);
	add_seconds(url, "at", period.at_us);
	add_seconds(url, "since", period.since_us);
	add_seconds(url, "until", period.until_us);
	return url;
}

static void die_of_transfer(const struct transfer *transfer, CURLcode result)
{
	const char *socket = transfer->invocation->socket;
	long error = 0;

	curl_easy_getinfo(transfer->curl, CURLINFO_OS_ERRNO, &error);
	if (result == CURLE_COULDNT_CONNECT)
		die(EXIT_FAILURE, "cannot reach the daemon at %s: %s; is rdmascoped running?",
		    socket, error ? strerror((int)error) : curl_easy_strerror(result));
	if (result == CURLE_OPERATION_TIMEDOUT)
		die(EXIT_FAILURE, "the daemon at %s has not answered for %ld seconds", socket,
		    SILENCE_LIMIT_S);
	die(EXIT_FAILURE, "lost the connection to the daemon at %s: %s", socket,
	    curl_easy_strerror(result));
}

static int on_progress(void *raw, curl_off_t expected, curl_off_t received, curl_off_t to_send,
		       curl_off_t sent)
{
	return ((const struct raw_reader *)raw)->should_stop();
}

/* Frees the URL. */
static void perform(struct transfer *transfer, CURLU *url)
{
	const struct invocation *invocation = transfer->invocation;
	const struct raw_reader *raw = transfer->raw;
	CURL *curl = curl_for_daemon(invocation->socket);
	CURLcode result;

	transfer->curl = curl;
	transfer->tokener = must(json_tokener_new());

	curl_easy_setopt(curl, CURLOPT_CURLU, url);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_LIMIT_S);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, raw);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!raw);

	result = curl_easy_perform(curl);
	if (result != CURLE_OK && !(raw && (transfer->answered || raw->should_stop())))
		die_of_transfer(transfer, result);
	if (!transfer->answered && !raw && (transfer->question || !invocation->command->is_stream))
		die(EXIT_FAILURE, "%s gave an empty answer", invocation->socket);

	json_tokener_free(transfer->tokener);
	curl_easy_cleanup(curl);
	curl_url_cleanup(url);
}

void request_raw(const struct invocation *invocation, const struct raw_reader *raw)
{
	CURLU *url = url_of(invocation->command->name, period_of(invocation));

	request_parameters(invocation, add_parameter, url);
	perform(&(struct transfer){ invocation, raw }, url);
	if (invocation->command->is_stream && !invocation->options[OPTION_NO_FOLLOW])
		die(EXIT_FAILURE, "the daemon at %s has stopped", invocation->socket);
}

void request_run(const struct invocation *invocation)
{
	request_raw(invocation, NULL);
}

json_object *ask(const struct invocation *invocation, const struct question *question)
{
	struct transfer transfer = { invocation, .question = question };
	CURLU *url = url_of(question->view, question->period);

	add_parameter(url, "device", question->device);
	add_parameter(url, "job", question->job);
	add_parameter(url, "limit", question->limit);
	add_parameter(url, "counters", question->counters);
	add_seconds(url, "step", question->step_us);
	perform(&transfer, url);
	return transfer.answer;
}

const char *json_as_it_came(json_object *answer)
{
	return json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}
