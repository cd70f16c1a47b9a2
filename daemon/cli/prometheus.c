// SPDX-License-Identifier: GPL-2.0
#include "cli/prometheus.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/fields.h"

#define CONNECT_LIMIT_S 10L
#define QUERY_LIMIT_S 130L /* a little over Prometheus's own */
#define ANSWER_MAX ((size_t)128 << 20)
#define TOKEN_MAX 16384
#define QUERY_PATH "api/v1/query"
#define EXAMPLE "such as http://prometheus:9090"

enum {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404
};

struct answer {
	json_tokener *tokener;
	json_object *object;
	size_t size;
	bool is_no_json;
};

DEFINE_CLEANUP(char *, curl_free)

static bool has_at_sign(CURLU *url, CURLUPart part)
{
	CLEANUP(curl_freep) char *text = NULL;

	return !curl_url_get(url, part, &text, 0) && strchr(text, '@');
}

/* No message repeats the text, since a URL that cannot be parsed cannot be rid of its password. */
static void parse_url(struct prometheus *server, const char *text)
{
	CLEANUP(curl_freep) char *path = NULL, *shown = NULL;
	CLEANUP(freep) char *endpoint = NULL;
	static const CURLUPart hidden[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
					    CURLUPART_FRAGMENT };
	CURLUcode result;
	CURLU *bare;

	if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
	    strncasecmp(text, "https://", strlen("https://")) != 0)
		die(EXIT_USAGE,
		    "--prometheus: the URL must begin with http:// or https://, " EXAMPLE);
	server->url = must(curl_url());
	result = curl_url_set(server->url, CURLUPART_URL, text, 0);
	if (result)
		die(EXIT_USAGE, "--prometheus: bad URL: %s", curl_url_strerror(result));
	if (has_at_sign(server->url, CURLUPART_PATH) || has_at_sign(server->url, CURLUPART_QUERY) ||
	    has_at_sign(server->url, CURLUPART_FRAGMENT))
		die(EXIT_USAGE, "--prometheus: bad URL: it has an @ after the host; in a password, "
				"write / as %%2F, ? as %%3F and # as %%23");

	bare = must(curl_url_dup(server->url));
	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
		curl_url_set(bare, hidden[i], NULL, 0);
	curl_url_get(bare, CURLUPART_URL, &shown, 0);
	curl_url_cleanup(bare);
	server->shown = must(strdup(must(shown)));

	curl_url_get(server->url, CURLUPART_PATH, &path, 0);
	endpoint = format("%s%s" QUERY_PATH, path, path[strlen(path) - 1] == '/' ? "" : "/");
	curl_url_set(server->url, CURLUPART_PATH, endpoint, 0);
}

static void use_token(CURL *curl, const char *path)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char token[TOKEN_MAX] = "";

	if (!file || (!fgets(token, sizeof(token), file) && ferror(file)))
		die(EXIT_FAILURE, "cannot read the file of --token-file: %s", strerror(errno));
	if (strlen(token) == sizeof(token) - 1)
		die(EXIT_FAILURE, "the token in %s is longer than %d bytes", path, TOKEN_MAX - 2);
	token[strcspn(token, " \t\r\n")] = '\0';
	if (!*token)
		die(EXIT_FAILURE, "%s does not begin with a token", path);

	curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
}

static void use_file(CURL *curl, CURLoption option, const char *path)
{
	if (!path)
		return;
	if (access(path, R_OK))
		die(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
	curl_easy_setopt(curl, option, path);
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	struct answer *answer = context;

	answer->size += size;
	if (!answer->object) {
		answer->object = json_tokener_parse_ex(answer->tokener, data, (int)size);
		answer->is_no_json = !answer->object && json_tokener_get_error(answer->tokener) !=
								json_tokener_continue;
	}
	return answer->is_no_json || answer->size > ANSWER_MAX ? 0 : size;
}

void prometheus_open(struct prometheus *server, const struct prometheus_access *access)
{
	CURL *curl;

	parse_url(server, access->url);
	curl = server->curl = must(curl_easy_init());
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_LIMIT_S);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, QUERY_LIMIT_S);
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "rdmascope/" RDMASCOPE_VERSION);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);

	if (access->token_file)
		use_token(curl, access->token_file);
	if (access->netrc_file)
		curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
	use_file(curl, CURLOPT_NETRC_FILE, access->netrc_file);
	use_file(curl, CURLOPT_CAINFO, access->ca_file);
	use_file(curl, CURLOPT_SSLCERT, access->cert_file);
}

void prometheus_close(struct prometheus *server)
{
	curl_easy_cleanup(server->curl);
	curl_url_cleanup(server->url);
	free(server->shown);
	free(server->warning);
}

/* In libcurl's fixed words, since its longer ones may quote a proxy's URL. */
static _Noreturn void die_of_transfer(const struct prometheus *server, CURLcode result)
{
	const char *reason = curl_easy_strerror(result);
	long error = 0;

	curl_easy_getinfo(server->curl, CURLINFO_OS_ERRNO, &error);
	switch (result) {
	case CURLE_PEER_FAILED_VERIFICATION:
		die(EXIT_FAILURE,
		    "TLS: the certificate of %s is not trusted, has expired or is another host's; "
		    "--ca-file names an authority to trust",
		    server->shown);
	case CURLE_SSL_CONNECT_ERROR:
		die(EXIT_FAILURE, "TLS: the handshake with %s failed; does it speak plain http?",
		    server->shown);
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
		die(EXIT_FAILURE, "TLS: %s", reason);
	case CURLE_COULDNT_CONNECT:
	case CURLE_COULDNT_RESOLVE_HOST:
		die(EXIT_FAILURE, "cannot reach %s: %s", server->shown,
		    error ? strerror((int)error) : reason);
	default:
		die(EXIT_FAILURE, "no whole answer from %s: %s", server->shown, reason);
	}
}

static const char *hint_for(long status)
{
	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
		return "credentials are missing or were refused; see --token-file and --netrc-file";
	if (status == HTTP_NOT_FOUND)
		return "it has no " QUERY_PATH "; give Prometheus's base URL, " EXAMPLE;
	if (status == HTTP_BAD_REQUEST)
		return "it is no Prometheus, or wants https://";
	if (status / 100 == 3)
		return "redirects are not followed, so give the final URL";
	return "it is no Prometheus, or is not ready";
}

static json_object *result_of(struct prometheus *server, const struct answer *answer, long status)
{
	json_object *object = answer->object, *data = field(object, "data"), *warning;

	/* Only Prometheus's own kind of error is quoted. Another server's might echo the request. */
	if (field(object, "errorType") && status != HTTP_UNAUTHORIZED && status != HTTP_FORBIDDEN)
		die(EXIT_FAILURE, "%s refused a query with HTTP status %ld: %.300s", server->shown,
		    status, text_of(object, "error"));
	if (status != HTTP_OK)
		die(EXIT_FAILURE, "%s answered with HTTP status %ld: %s", server->shown, status,
		    hint_for(status));
	if (strcmp(text_of(object, "status"), "success") != 0 ||
	    strcmp(text_of(data, "resultType"), "vector") != 0)
		die(EXIT_FAILURE,
		    "%s does not answer as Prometheus does; give its base URL, " EXAMPLE,
		    server->shown);

	/* Thanos and remote reads answer with what they could get. */
	for_each_row(warning, field(object, "warnings"))
		server->warning =
			server->warning ?: format("%.300s", json_object_get_string(warning));
	return field(data, "result");
}

static void add_parameter(CURLU *url, char *pair)
{
	curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE);
	free(pair);
}

void prometheus_query(struct prometheus *server, const char *query,
		      void (*take)(void *data, json_object *labels, double value), void *data)
{
	/* Static, so that what an exit leaves behind is still reachable. */
	static struct answer answer;
	CURLU *url = must(curl_url_dup(server->url));
	json_object *result, *series;
	CURLcode outcome;
	long status = 0;

	answer = (struct answer){ must(json_tokener_new()) };
	add_parameter(url, format("query=%s", query));
	if (server->time)
		add_parameter(url, format("time=%.3f", server->time));
	curl_easy_setopt(server->curl, CURLOPT_CURLU, url);
	curl_easy_setopt(server->curl, CURLOPT_WRITEDATA, &answer);

	outcome = curl_easy_perform(server->curl);
	curl_easy_getinfo(server->curl, CURLINFO_RESPONSE_CODE, &status);
	if (answer.size > ANSWER_MAX)
		die(EXIT_FAILURE, "an answer of %s is over %zu MiB; narrow it with --match",
		    server->shown, ANSWER_MAX >> 20);
	if (outcome != CURLE_OK && !answer.is_no_json)
		die_of_transfer(server, outcome);

	result = result_of(server, &answer, status);
	for_each_row(series, result) {
		json_object *sample = field(series, "value");

		if (length_of(sample) != 2)
			die(EXIT_FAILURE, "%s answered with a series that has no value",
			    server->shown);
		server->time = server->time ?:
				       json_object_get_double(json_object_array_get_idx(sample, 0));
		take(data, field(series, "metric"),
		     json_object_get_double(json_object_array_get_idx(sample, 1)));
	}

	json_object_put(answer.object);
	json_tokener_free(answer.tokener);
	curl_url_cleanup(url);
}
