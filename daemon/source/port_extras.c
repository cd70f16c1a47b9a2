// SPDX-License-Identifier: GPL-2.0
#include "source/port_extras.h"

#include <ctype.h>
#include <unistd.h>

#include "config.h"
#include "source/sysfs.h"

/* While a port stays ACTIVE none of it changes, but for firmware that is replaced in service. */
#define SETTLED_PERIOD_NS (300 * NS_PER_SEC)

/* The number at the start of a file, such as "5: LinkUp". */
static struct maybe read_maybe(int directory, const char *path)
{
	char text[64];

	file_read_text(directory, path, text, sizeof(text));
	return (struct maybe){ strtoull(text, NULL, 10), isdigit((unsigned char)*text) };
}

void port_extras_read(const char *device, uint32_t port, const struct port_state *state,
		      struct extras_reading *reading)
{
#define LEGACY_PATH(file, series, unit) "counters_ext/" file,
	static const char *const legacy[LEGACY_COUNT] = { LEGACY_COUNTERS(LEGACY_PATH) };
	struct port_extras *extras = &reading->extras;
	bool active = !strcmp(state->state, "ACTIVE");
	CLEANUP(closedirp) DIR *directory = NULL;
	int fd;

	/* phys_state is one more query of the port, which is five firmware commands on mlx5. */
	if (active && reading->settled_ns && now_ns() < reading->settled_ns + SETTLED_PERIOD_NS &&
	    !reading->has_legacy && !config.sysfs)
		return;

	directory = open_directory("%s/class/infiniband/%s/ports/%u", sysfs_root(), device, port);
	if (!directory)
		return;
	fd = dirfd(directory);

	file_read_text(fd, "../../board_id", extras->board_id, sizeof(extras->board_id));
	file_read_text(fd, "../../fw_ver", extras->firmware, sizeof(extras->firmware));
	file_read_text(fd, "../../hca_type", extras->hca_type, sizeof(extras->hca_type));
	extras->physical_state = read_maybe(fd, "phys_state");
	extras->lifespan_ms = read_maybe(fd, "hw_counters/lifespan");

	reading->has_legacy = !faccessat(fd, "counters_ext", F_OK, 0);
	for (size_t i = 0; i < LEGACY_COUNT; i++)
		extras->legacy[i] =
			reading->has_legacy ? read_maybe(fd, legacy[i]) : (struct maybe){};
	reading->settled_ns = active ? now_ns() : 0;
}
