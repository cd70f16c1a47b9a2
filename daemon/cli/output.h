/* SPDX-License-Identifier: GPL-2.0 */
/* A file that a command writes. Any failure is the end of the command. */
#ifndef RDMASCOPE_CLI_OUTPUT_H
#define RDMASCOPE_CLI_OUTPUT_H

#include "cli/cli.h"

struct output {
	const char *path; /* NULL for stdout */
	bool force;
	FILE *file; /* opened by the first write, so that a refusal leaves none and spares an old one */
};

/* NULL and "-" are the standard output. */
struct output output_to(const struct invocation *invocation, const char *path);
void output_put(struct output *output, const char *text, size_t size);
void output_close(struct output *output);

/* The standard output. */
void flush_output(void);

#endif
