/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMASCOPE_CLI_CHILD_H
#define RDMASCOPE_CLI_CHILD_H

/* What a program on the PATH prints, malloc'd, or NULL if it is missing or fails. */
char *output_of(const char *const *argv);

#endif
