/* SPDX-License-Identifier: GPL-2.0 */
/* What a child process prints, malloc'd, or NULL if it prints nothing or fails. */
#ifndef RDMASCOPE_CLI_CHILD_H
#define RDMASCOPE_CLI_CHILD_H

/* Of a program on the PATH. */
char *output_of(const char *const *argv);

/* Of a function, which may exit. */
char *output_of_call(void (*function)(const void *data), const void *data);

#endif
