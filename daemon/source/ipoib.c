// SPDX-License-Identifier: GPL-2.0
#include "source/ipoib.h"

#include <fcntl.h>
#include <net/if_arp.h>
#include <sys/stat.h>

#include "model/catalogue.h"

/* An interface that enters or leaves our network namespace changes nothing else that we watch. */
#define REOPEN_NS (10 * NS_PER_SEC)

/* The kernel's names for these four are ours. */
static const enum counter_id ids[] = { COUNTER_TX_BYTES, COUNTER_TX_PACKETS, COUNTER_RX_BYTES,
				       COUNTER_RX_PACKETS };

void ipoib_close(struct ipoib_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		closep(&files->statistics[i].fd);
	free(files->statistics);
	closedirp(&files->interfaces);
	memset(files, 0, sizeof(*files));
}

static nlink_t links_of(DIR *directory)
{
	struct stat status;

	return directory && !fstat(dirfd(directory), &status) ? status.st_nlink : 0;
}

/* False if its interface has gone. */
static bool read_statistic(struct ipoib_statistic *statistic)
{
	char text[24] = "";

	if (pread(statistic->fd, text, sizeof(text) - 1, 0) <= 0)
		return false;
	statistic->value = strtoull(text, NULL, 10);
	return true;
}

/* What an interface carried before now, perhaps in a pod, is no part of the totals. */
static void reopen(struct ipoib_files *files, const char *parent)
{
	const struct dirent *entry;

	ipoib_close(files);
	files->interfaces = open_directory("%s/net", parent);
	files->links = links_of(files->interfaces);
	files->opened_ns = now_ns();

	while (files->interfaces && (entry = readdir(files->interfaces))) {
		CLEANUP(freep) char *type = format("%s/type", entry->d_name);
		int directory = dirfd(files->interfaces);

		if (*entry->d_name == '.' || file_read_number(directory, type) != ARPHRD_INFINIBAND)
			continue;

		for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
			CLEANUP(freep)
			char *path = format("%s/statistics/%s", entry->d_name,
					    counter_info[ids[i]].name);
			struct ipoib_statistic *statistic = APPEND(files->statistics, files->count);

			statistic->fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
			read_statistic(statistic);
		}
	}
}

bool ipoib_read(struct ipoib_files *files, const char *parent, struct ipoib_record *record)
{
	bool whole = true;

	for (size_t i = 0; i < files->count; i++) {
		struct ipoib_statistic *statistic = &files->statistics[i];
		uint64_t earlier = statistic->value;

		whole &= read_statistic(statistic);
		record->totals[ids[i % ARRAY_SIZE(ids)]] += excess(statistic->value, earlier);
	}
	if (!whole || !files->count || now_ns() > files->opened_ns + REOPEN_NS ||
	    links_of(files->interfaces) != files->links)
		reopen(files, parent);
	return files->count;
}
