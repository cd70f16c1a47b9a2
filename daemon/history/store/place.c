// SPDX-License-Identifier: GPL-2.0
#include "history/store/place.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/netdevice.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <systemd/sd-id128.h>
#include <unistd.h>

#include "config.h"
#include "source/sysfs.h"

#define DISK_CAP (256 * MEGABYTE)
#define MEMORY_CAP (32 * MEGABYTE)
#define SMALLEST_CAP (HISTORY_MB_MIN * MEGABYTE)
#define ZFS_SUPER_MAGIC 0x2fc12fc1

/* A MAC has 12. An IPoIB address ends with the 16 of its port's GUID. */
#define ADDRESS_DIGITS 16

static bool is_in_memory(const struct statfs *system)
{
	return system->f_type == TMPFS_MAGIC || system->f_type == RAMFS_MAGIC;
}

/* 9p gives its server's kind of file system as its own, but has no block device. */
static bool may_be_shared(const struct statfs *system, const struct stat *directory)
{
	switch ((uint32_t)system->f_type) {
	case EXT4_SUPER_MAGIC:
	case XFS_SUPER_MAGIC:
	case F2FS_SUPER_MAGIC:
		return !major(directory->st_dev);
	case BTRFS_SUPER_MAGIC:
	case ZFS_SUPER_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
		return false;
	default:
		return !is_in_memory(system);
	}
}

/* The malloc'd digits of a physical interface's address, or NULL. */
static char *hardware_address(int interfaces, const char *name)
{
	CLEANUP(freep) char *device = format("%s/device", name);
	CLEANUP(freep) char *parent = format("%s/device/physfn", name);
	CLEANUP(freep) char *origin = format("%s/addr_assign_type", name);
	CLEANUP(freep) char *address = format("%s/address", name);
	char text[3 * MAX_ADDR_LEN + 1];
	size_t count = 0;

	if (faccessat(interfaces, device, F_OK, 0) || !faccessat(interfaces, parent, F_OK, 0) ||
	    file_read_number(interfaces, origin) == NET_ADDR_RANDOM)
		return NULL;

	file_read_text(interfaces, address, text, sizeof(text));
	for (const char *at = text; *at; at++)
		if (isxdigit((unsigned char)*at))
			text[count++] = *at;
	text[count] = '\0';
	if (strspn(text, "0") == count)
		return NULL;
	return must(strdup(text + count - MIN(count, ADDRESS_DIGITS)));
}

/* A locally administered address, such as that of a BMC's USB link, may be every node's. */
static int compare_addresses(const char *a, const char *b)
{
	static const char local[] = "2367abef";

	return COMPARE(!!strchr(local, a[1]), !!strchr(local, b[1])) ?: strcmp(a, b);
}

/*
 * Nodes that boot one image may have one machine-id and one name, and the file system's
 * locks may not reach from one to another. A store that has any of our addresses is ours.
 */
static char *shared_stem(const char *prefix)
{
	CLEANUP(closedirp) DIR *interfaces = open_directory("%s/class/net", sysfs_root());
	CLEANUP(freep) char *best = NULL;
	sd_id128_t machine = SD_ID128_NULL;
	const struct dirent *entry;

	while (interfaces && (entry = readdir(interfaces))) {
		CLEANUP(freep) char *address = hardware_address(dirfd(interfaces), entry->d_name);
		CLEANUP(freep) char *path = address ? format("%s-%s.db", prefix, address) : NULL;

		if (!address)
			continue;
		if (!access(path, F_OK))
			return format("%s-%s", prefix, address);
		if (!best || compare_addresses(address, best) < 0) {
			free(best);
			best = must(strdup(address));
		}
	}
	if (best)
		return format("%s-%s", prefix, best);

	sd_id128_get_machine(&machine);
	return format("%s-" SD_ID128_FORMAT_STR, prefix, SD_ID128_FORMAT_VAL(machine));
}

char *place_stem(void)
{
	char host[HOST_NAME_MAX + 1] = "";
	CLEANUP(freep) char *prefix = NULL;
	struct statfs system;
	struct stat directory;

	if (mkdir(config.state_dir, 0755) < 0 && errno != EEXIST)
		return NULL;
	if (statfs(config.state_dir, &system) < 0 || stat(config.state_dir, &directory) < 0)
		return NULL;

	/*
	 * This waits for a frozen file system. Our predecessor cannot end and give up its lock
	 * before the thaw, and must not be taken for a second daemon.
	 */
	utimensat(AT_FDCWD, config.state_dir, NULL, 0);

	gethostname(host, sizeof(host) - 1);
	for (char *at = host; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
			*at = '_';

	/* SQLite would take a name that starts with "file:" for a URI. */
	prefix = format("%s%s/history-%s", *config.state_dir == '/' ? "" : "./", config.state_dir,
			host);
	return may_be_shared(&system, &directory) ? shared_stem(prefix) : must(strdup(prefix));
}

int64_t place_cap(int64_t size)
{
	struct statfs system = {};
	bool measured = !statfs(config.state_dir, &system) && system.f_blocks;
	int64_t usual = is_in_memory(&system) ? MEMORY_CAP : DISK_CAP;
	int64_t cap = (int64_t)config.history_mb * MEGABYTE ?: usual;
	int64_t available = (int64_t)(system.f_bavail * system.f_bsize);

	/* On a disk that is nearly full it makes do with what it has, and gives none of it up. */
	return measured ? MIN(cap, MAX(size + MAX(available, LOG_ROOM), SMALLEST_CAP)) : cap;
}
