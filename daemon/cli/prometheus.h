/* SPDX-License-Identifier: GPL-2.0 */
/* A client of Prometheus's query API. A failure ends the program, with no credential in its line. */
#ifndef RDMASCOPE_CLI_PROMETHEUS_H
#define RDMASCOPE_CLI_PROMETHEUS_H

#include <curl/curl.h>
#include <json.h>

#include "util.h"

/* All but the URL may be NULL. */
struct prometheus_access {
	const char *url;
	const char *token_file, *netrc_file, *ca_file, *cert_file;
};

struct prometheus {
	CURL *curl;
	CURLU *url;
	char *shown;   /* the URL without its user, password and query */
	char *warning; /* the first that the server gave, or NULL */
	double time;   /* of every query; 0 until the first has told the server's */
};

void prometheus_open(struct prometheus *server, const struct prometheus_access *access);
void prometheus_close(struct prometheus *server);

/* Calls back with the labels and the value of each series of an instant query. */
void prometheus_query(struct prometheus *server, const char *query,
		      void (*take)(void *data, json_object *labels, double value), void *data);

#endif
