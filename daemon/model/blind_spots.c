// SPDX-License-Identifier: GPL-2.0
/* Names what cannot be seen, so that silence is never taken for health. */
#include "model/blind_spots.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "model/fixes.h"

#define FAULT(kind, fix) ((struct blind_spot){ kind, NULL, true, fix })
#define LIMIT(kind, fix) ((struct blind_spot){ kind, NULL, false, fix })

#define SNAPSHOT "rdmascoped --snapshot-pci"

struct reporter {
	void (*report)(void *data, const struct blind_spot *spot);
	void *data;
};

PRINTF(3)
static void say(const struct reporter *reporter, struct blind_spot spot, const char *template, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, template);
	vsnprintf(text, sizeof(text), template, arguments);
	va_end(arguments);
	spot.text = text;
	reporter->report(reporter->data, &spot);
}

#define WITHOUT_MODULE                                                               \
	"short-lived and failed registrations, memory types, access flags, events, " \
	"InfiniBand congestion control and devices in other network namespaces are not seen"

static void report_module(const struct module_record *module, const struct reporter *reporter)
{
	if (!module->loaded) {
		say(reporter, FAULT("module", "sudo modprobe rdmascope"),
		    "the module is not loaded (modprobe rdmascope): " WITHOUT_MODULE);
		return;
	}
	if (module->error) {
		say(reporter, FAULT("module", NULL),
		    "the module cannot be used (%s; it needs CAP_NET_ADMIN and the host's "
		    "network namespace): " WITHOUT_MODULE,
		    strerror(module->error));
		return;
	}

	say(reporter, LIMIT("regions.libibverbs", NULL),
	    "registrations that libibverbs itself refuses never reach the kernel");
	if (module->tracing_off)
		say(reporter, FAULT("hooks.ftrace", "sudo sysctl -w kernel.ftrace_enabled=1"),
		    "kernel.ftrace_enabled is 0, which silences every hook");
	if (module->untracked)
		say(reporter,
		    FAULT("regions.table",
			  "sudo modprobe -r rdmascope && sudo modprobe rdmascope max_resources=4194304"),
		    "%" PRIu64
		    " regions, QPs, contexts or packets found no room in the module's table "
		    "(its parameter max_resources)",
		    module->untracked);

	for (size_t i = 0; i < module->hook_count; i++) {
		const struct hook *hook = &module->hooks[i];

		if (hook->state == RDMASCOPE_HOOK_STATE_FAILED)
			say(reporter, FAULT("hooks.failed", FIX_KERNEL_LOG),
			    "hook %s could not be armed: %s", hook->name, strerror(hook->error));
		if (hook->missed)
			say(reporter, LIMIT("hooks.missed", NULL),
			    "hook %s missed %" PRIu64 " calls, so totals may be short", hook->name,
			    hook->missed);
	}
}

static void report_attribution(const struct model *model, const struct device *device,
			       const struct reporter *reporter)
{
	bool may_bind =
		device->driver && device->driver->binds_counters && !device->ledger.set_count;
	const char *name = device->identity.name;

	if (model->tree_only || device_counts_packets(model, device))
		return;

	if (!device->driver || !device->driver->counts_own_traffic)
		say(reporter, LIMIT("jobs.foreign_traffic", NULL),
		    "%s: traffic is not split by job, since its counters may include that of other users",
		    name);
	else if (ledger_has_unknown_traffic(&device->ledger))
		say(reporter,
		    LIMIT("jobs.shared", may_bind ? FIX_SETTING("[jobs] bind_counters = 1") : NULL),
		    "%s: some traffic cannot be split between the jobs that share it%s", name,
		    may_bind ? " (jobs.bind_counters = 1 may help)" : "");
}

static void report_saturation(const struct device *device, const struct port *port,
			      const struct reporter *reporter)
{
	for (size_t id = 0; id < COUNTER_COUNT; id++) {
		CLEANUP(freep) char *command = NULL;

		if (!port->counters[id].saturated)
			continue;
		command = port_clear_command(device, port, id);
		say(reporter, FAULT("counters.full", command),
		    "%s/%u: %s is full and has stopped counting%s%s", device->identity.name,
		    port->number, counter_info[id].name, command ? "; to clear it alone: " : "",
		    command ?: "");
	}
}

static void report_error(const struct device *device, const struct port *port, enum part part,
			 const struct reporter *reporter)
{
	const char *name = device->identity.name;
	int error = port->errors[part];

	if (part == PART_CONGESTION_SETTINGS && error == EOPNOTSUPP)
		say(reporter, LIMIT("counters.congestion", NULL),
		    "%s/%u: the adapter does not report its congestion control", name,
		    port->number);
	else if (part == PART_CONGESTION_SETTINGS)
		say(reporter,
		    FAULT("counters.congestion_key", FIX_SETTING("[congestion] key = 0x...")),
		    "%s/%u: congestion-control queries get no answer, most likely for their key: "
		    "set congestion.key to the fabric's CC_Key",
		    name, port->number);
	else if (part == PART_BINDING && error == EBUSY)
		say(reporter, LIMIT("jobs.bound_by_another", NULL),
		    "%s/%u: another tool has bound counters here, which are read but left as they are",
		    name, port->number);
	else if (part == PART_BINDING)
		say(reporter, FAULT("jobs.binding", FIX_DAEMON_LOG),
		    "%s/%u: cannot bind counters: %s; that needs CAP_NET_ADMIN and a state.dir to write to",
		    name, port->number, strerror(error));
	else if (error == EXDEV)
		say(reporter, LIMIT("counters.namespace", NULL),
		    "%s/%u: %s cannot be read while it is in another network namespace", name,
		    port->number, part_name(part));
	else
		say(reporter, FAULT("counters.unread", FIX_KERNEL_LOG),
		    "%s/%u: cannot read all %s: %s", name, port->number, part_name(part),
		    read_error_text(error));
}

static void report_port(const struct model *model, const struct device *device,
			const struct port *port, const struct reporter *reporter)
{
	const char *name = device->identity.name;

	if (is_representor(&device->identity, port->number))
		return;

	for (size_t part = 0; part < PART_COUNT; part++)
		if (port->errors[part])
			report_error(device, port, part, reporter);
	report_saturation(device, port, reporter);

	if (port->samples &&
	    model->now_ns > port->sampled_ns + sample_lifetime_ns(port->interval_ns))
		say(reporter, FAULT("counters.stale", FIX_KERNEL_LOG),
		    "%s/%u: no sample for %" PRIu64 " seconds", name, port->number,
		    (model->now_ns - port->sampled_ns) / NS_PER_SEC);
	if (!port->counters[COUNTER_TX_BYTES].present)
		say(reporter, LIMIT("counters.no_bytes", NULL),
		    "%s/%u: no counter gives the bytes sent and received", name, port->number);
}

void explain_blind_spots(const struct model *model,
			 void (*report)(void *data, const struct blind_spot *spot), void *data)
{
	const struct reporter reporter = { report, data };
	const char *topology = topology_blind_spot(model);

	if (model->tree_only)
		say(&reporter, LIMIT("jobs.sysfs_copy", NULL),
		    "reading a copy of sysfs: jobs, regions and events are not seen");
	else
		report_module(&model->module, &reporter);

	if (!device_from(model, 0))
		say(&reporter, FAULT("devices", NULL), "no RDMA device was found");
	if (topology)
		say(&reporter,
		    strstr(topology, SNAPSHOT) ? FAULT("pcie", "sudo " SNAPSHOT) :
						 LIMIT("pcie", NULL),
		    "%s", topology);

	for_each_device(device, model) {
		if (device->resources.listing_error)
			say(&reporter, FAULT("regions.listing", FIX_KERNEL_LOG),
			    "%s: RDMA netlink cannot list its regions and QPs: %s",
			    device->identity.name, strerror(device->resources.listing_error));
		for (size_t i = 0; i < device->port_count; i++)
			report_port(model, device, &device->ports[i], &reporter);
		report_attribution(model, device, &reporter);
	}
	if (*model->gpus.drivers.nvml_error)
		say(&reporter, FAULT("gpus.nvml", "nvidia-smi -L"),
		    "NVML cannot be read (%s): BAR1 use and jobs that stage through the host may not be seen",
		    model->gpus.drivers.nvml_error);
}

struct listener {
	void (*report)(void *data, const char *text);
	void *data;
};

static void tell_text(void *data, const struct blind_spot *spot)
{
	const struct listener *listener = data;

	listener->report(listener->data, spot->text);
}

void model_blind_spots(const struct model *model, void (*report)(void *data, const char *text),
		       void *data)
{
	explain_blind_spots(model, tell_text, &(struct listener){ report, data });
}
