/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_UTIL_H
#define RDMASCOPE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_SOCKET "/run/rdmascope/api.sock"
#define DEFAULT_STATE_DIR "/var/lib/rdmascope"
#define OPERATOR_GROUP "rdmascope"
#define EXIT_USAGE 2

#ifndef ARRAY_SIZE /* the test harness has one too */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SEC UINT64_C(1000000000)

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Defines function##p, which CLEANUP() can call on a variable of this type. */
#define DEFINE_CLEANUP(type, function)                 \
	static inline void function##p(type *variable) \
	{                                              \
		if (*variable)                         \
			(void)function(*variable);     \
	}

static inline void freep(void *variable)
{
	free(*(void **)variable);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)

/* -1, 0 or 1, as comparison functions return. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* By how much @a exceeds @b, which is 0 if it does not. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

/* The name at an index of a table that may have holes, or NULL. */
#define NAME_AT(table, index) ((size_t)(index) < ARRAY_SIZE(table) ? (table)[index] : NULL)

/* Every table is bounded, so running out of memory is the end of the process. */
void *must(void *allocation) __attribute__((returns_nonnull));
#define NEW(type) ((type *)must(calloc(1, sizeof(type))))

/* With these fields. For hot paths: calloc() passes over the allocator's per-thread cache. */
#define NEW_AS(type, ...)                                \
	({                                               \
		type *new_ = must(malloc(sizeof(type))); \
		*new_ = (type){ __VA_ARGS__ };           \
		new_;                                    \
	})

/* Adds a zeroed element to a malloc'd array and gives its address. */
#define APPEND(array, count) \
	((array) = array_grow(array, count, sizeof(*(array))), &(array)[(count)++])
void *array_grow(void *array, size_t count, size_t element_size);

char *format(const char *template, ...) PRINTF(1);

/* Three significant digits, in the largest of the units that fits. The list ends with NULL. */
struct amount {
	char text[32];
};

struct amount amount_of(double number, double step, const char *const *units);
struct amount amount_of_bytes(uint64_t bytes);

/* Digits only, within the range. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number);

/*
 * A malloc'd copy in which control characters and invalid UTF-8 are spelt \xNN,
 * and with ascii_only everything else outside ASCII too.
 */
char *printable(const char *text, bool ascii_only);

/* Writes one line to stderr, safe for a terminal, and exits. */
_Noreturn void die(int status, const char *template, ...) PRINTF(2);

/* From now on die() hands its line to this, and exits with the status that it returns. */
void die_through(int (*report)(const char *line));

/* For what getopt_long() returns when its option string starts with a colon. */
_Noreturn void die_of_option(int result, char *const *argv);

/* CLOCK_MONOTONIC */
uint64_t now_ns(void);

/* Call first: text is UTF-8 whatever the environment says. */
void text_init(void);

#endif
