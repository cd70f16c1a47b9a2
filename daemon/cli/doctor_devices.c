// SPDX-License-Identifier: GPL-2.0
/* Whether there is an RDMA device, and if not, which driver would make one. */
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "cli/doctor.h"
#include "config.h"
#include "probe/adapter.h"

/* Each of these leaves RDMA to a second module. EFA has only the one, so it goes by its ids. */
static const struct {
	const char *modalias, *bound, *module;
} adapters[] = {
	{ "*", "mlx5_core", "mlx5_ib" },
	{ "*", "mlx4_core", "mlx4_ib" },
	{ "*", "bnxt_en", "bnxt_re" },
	{ "*", "ice", "irdma" },
	{ "*", "qede", "qedr" },
	{ "pci:v000015B3d*bc02*", "", "mlx5_ib" },
	{ "pci:v00001D0Fd0000EFA?*", "", "efa" },
};

/* The RDMA module for a function's directory in sysfs, or NULL. */
static const char *module_for(const struct doctor *doctor, const char *function)
{
	const char *modalias = host_line(doctor, as_text("%s/modalias", function));
	CLEANUP(freep) char *link = format("%s%s/driver", doctor->root, function);
	CLEANUP(freep) char *driver = realpath(link, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(adapters); i++)
		if (!fnmatch(adapters[i].modalias, modalias, 0) &&
		    !strcmp(adapters[i].bound, driver ? basename(driver) : ""))
			return adapters[i].module;
	return NULL;
}

static void check_adapter(struct doctor *doctor, const char *address, const char *module)
{
	if (host_count(doctor, as_text("/sys/module/%s", module))) {
		add_check(
			doctor, CHECK_FAIL, "devices",
			"there is no RDMA device, though %s is loaded for the adapter %s: RDMA may "
			"be off in its firmware, or the device in another network namespace",
			module, address);
		add_fix(doctor, "sudo journalctl -k -g %s", address);
	} else {
		add_check(doctor, CHECK_FAIL, "devices",
			  "there is no RDMA device: the adapter %s needs the driver %s", address,
			  module);
		add_fix(doctor, "sudo modprobe %s", module);
	}
}

static void check_without_devices(struct doctor *doctor)
{
	CLEANUP(freep) char *pattern = format("%s/sys/bus/pci/devices/*", doctor->root);
	const char *module = NULL;
	glob_t paths;

	glob(pattern, 0, NULL, &paths);
	for (size_t i = 0; !module && i < paths.gl_pathc; i++) {
		module = module_for(doctor, paths.gl_pathv[i] + strlen(doctor->root));
		if (module)
			check_adapter(doctor, basename(paths.gl_pathv[i]), module);
	}
	globfree(&paths);
	if (module)
		return;

	add_check(doctor, CHECK_FAIL, "devices",
		  "there is no RDMA device, and no adapter that is known to make one. For a trial, "
		  "Soft-RoCE runs on any Ethernet interface");
	add_fix(doctor, "sudo rdma link add rxe0 type rxe netdev INTERFACE");
}

void check_devices(struct doctor *doctor)
{
	size_t present = host_count(doctor, DEVICES_DIRECTORY "/*");
	uint64_t watched = number_of(doctor->status, "devices");

	if (!present && !watched) {
		check_without_devices(doctor);
	} else if (!doctor->status) {
		add_check(doctor, CHECK_OK, "devices", "%zu RDMA device(s)", present);
	} else if (watched < present) {
		add_check(
			doctor, watched ? CHECK_NOTE : CHECK_FAIL, "devices",
			"the daemon watches %ju of %zu RDMA device(s); devices.exclude leaves some out",
			(uintmax_t)watched, present);
		add_fix(doctor, "grep -i exclude " DEFAULT_CONFIG);
	} else {
		add_check(doctor, CHECK_OK, "devices", "%s port(s) on %ju device(s) are watched",
			  text_of(doctor->status, "ports"), (uintmax_t)watched);
	}
}
