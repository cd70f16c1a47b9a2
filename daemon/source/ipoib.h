/* SPDX-License-Identifier: GPL-2.0 */
/* What a device's IPoIB interfaces have carried. For workers. */
#ifndef RDMASCOPE_SOURCE_IPOIB_H
#define RDMASCOPE_SOURCE_IPOIB_H

#include "source/sysfs.h"

struct ipoib_statistic {
	int fd;
	uint64_t value;
};

/* The files stay open, since opening one costs five times as much as reading it. */
struct ipoib_files {
	DIR *interfaces;
	nlink_t links; /* of that directory, which change with the number of interfaces */
	uint64_t opened_ns;
	struct ipoib_statistic *statistics;
	size_t count;
};

/*
 * Adds to @record what has been carried since the last call. @parent is the PCI
 * function's directory. False if it has no such interface.
 */
bool ipoib_read(struct ipoib_files *files, const char *parent, struct ipoib_record *record);
void ipoib_close(struct ipoib_files *files);

#endif
