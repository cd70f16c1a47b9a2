// SPDX-License-Identifier: GPL-2.0
/* The entry points of a fuzzer. PARSER names the target, and without it the seeds are written. */
#include "target.h"

#include <errno.h>
#include <string.h>

#define BINARY_SEED_SIZE 256

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *const families[] = { input_targets, node_targets, store_targets };
static const struct fuzz_target *chosen;

const char *as_file(const char *name, struct fuzz_input input)
{
	FILE *file = fopen(name, "we");

	if (!file || fwrite(input.bytes, 1, input.size, file) != input.size || fclose(file))
		die(EXIT_FAILURE, "cannot write %s: %s", name, strerror(errno));
	return name;
}

static void write_seed(const struct fuzz_target *target)
{
	static char zeros[BINARY_SEED_SIZE];

	as_file(target->name,
		target->seed ? (struct fuzz_input){ (char *)target->seed, strlen(target->seed) } :
			       (struct fuzz_input){ zeros, sizeof(zeros) });
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("PARSER");

	text_init();
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct fuzz_target *target = families[i]; target->name; target++) {
			if (!name)
				write_seed(target);
			else if (!strcmp(name, target->name))
				chosen = target;
		}
	}
	if (name && !chosen)
		die(EXIT_USAGE, "no parser is named '%s'", name);
	if (!name)
		exit(EXIT_SUCCESS);
	return 0;
}

/* A copy of exactly that size, so that a read past its end is seen. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *copy = must(calloc(1, size + 1));

	chosen->parse((struct fuzz_input){ memcpy(copy, data, size), size });
	return 0;
}
