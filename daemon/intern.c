// SPDX-License-Identifier: GPL-2.0
#include "intern.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

#include "util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *names;

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *intern(const char *name)
{
	const char *const *node;
	const char *copy;

	pthread_mutex_lock(&lock);
	node = tfind(name, &names, compare) ?: must(tsearch(must(strdup(name)), &names, compare));
	copy = *node;
	pthread_mutex_unlock(&lock);
	return copy;
}
