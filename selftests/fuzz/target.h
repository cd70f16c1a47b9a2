/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_FUZZ_TARGET_H
#define RDMASCOPE_FUZZ_TARGET_H

#include "util.h"

/* The bytes are followed by a NUL, for the parsers of text. */
struct fuzz_input {
	char *bytes;
	size_t size;
};

/* One parser. It may refuse its input by exiting, which is no failure. */
struct fuzz_target {
	const char *name;
	void (*parse)(struct fuzz_input input);
	const char *seed; /* NULL for binary input, which starts from zeros */
};

/* Each ends with an empty entry. */
extern const struct fuzz_target input_targets[], node_targets[], store_targets[];

/* Puts the input in the working directory under this name, and returns the name. */
const char *as_file(const char *name, struct fuzz_input input);

#endif
