// SPDX-License-Identifier: GPL-2.0
/* Whether the kernel module is in use, and if not, what stands in its way. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/doctor.h"

#define LOAD "sudo modprobe rdmascope"
#define DKMS_MODULE "rdmascope/" RDMASCOPE_VERSION
#define DKMS_KEY "/var/lib/dkms/mok.pub"
#define KERNEL_LOG_RECORD_MAX 8192

struct kernel {
	struct doctor *doctor;
	char release[128];
};

/* "" if the module lacks the field or is not installed. An ordinary user's PATH has no sbin. */
static const char *module_field(const struct kernel *kernel, const char *module, const char *name)
{
	CLEANUP(freep) char *root = format("%s/", kernel->doctor->root);
	CLEANUP(freep)
	char *text = output_of(
		STRINGS("/sbin/modinfo", "-b", root, "-k", kernel->release, "-F", name, module));

	return text ? as_text("%.*s", (int)strcspn(text, "\n"), text) : "";
}

/* Everything of OFED's, and everything built against it, needs its compatibility layer. */
static bool is_for_ofed(const struct kernel *kernel, const char *module)
{
	return strstr(module_field(kernel, module, "depends"), "mlx_compat");
}

/* Most systems let only root read it. */
static bool kernel_log_has(const struct doctor *doctor, const char *text)
{
	CLEANUP(freep) char *path = format("%s/dev/kmsg", doctor->root);
	int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[KERNEL_LOG_RECORD_MAX];
	bool found = false;
	ssize_t length;

	if (log < 0)
		return false;
	while (!found && (length = read(log, record, sizeof(record))) > 0)
		found = memmem(record, length, text, strlen(text));
	close(log);
	return found;
}

/* Secure Boot has its effect through one of these. */
static bool demands_signatures(const struct doctor *doctor)
{
	const char *lockdown = host_line(doctor, "/sys/kernel/security/lockdown");

	return (*lockdown && !strstr(lockdown, "[none]")) ||
	       *host_line(doctor, "/sys/module/module/parameters/sig_enforce") == 'Y';
}

static void report(const struct kernel *kernel, const char *reason)
{
	add_check(kernel->doctor, CHECK_WARN, "module",
		  "%s. Without it, short-lived and failed registrations, memory types, "
		  "peers and most events are not seen",
		  reason);
}

static bool uses_dkms(const struct doctor *doctor)
{
	return host_count(doctor, "/usr/src/rdmascope-*/dkms.conf");
}

static void add_build(const struct kernel *kernel, const char *make_variables)
{
	struct doctor *doctor = kernel->doctor;
	const char *release = kernel->release;

	if (!host_count(doctor, as_text("/lib/modules/%s/build/Makefile", release)))
		add_fix(doctor, "sudo %s-%s",
			host_count(doctor, "/etc/debian_version") ?
				"apt-get install linux-headers" :
				"dnf install kernel-devel",
			release);
	if (uses_dkms(doctor)) {
		add_fix(doctor, "sudo dkms build --force " DKMS_MODULE " -k %s", release);
		add_fix(doctor, "sudo dkms install --force " DKMS_MODULE " -k %s", release);
	} else {
		add_fix(doctor,
			"make kmod && sudo make install-kmod%s  # in the source; or install rdmascope-dkms",
			make_variables);
	}
}

static void fix_by_building(const struct kernel *kernel)
{
	add_build(kernel, "");
	add_fix(kernel->doctor, LOAD);
}

static void check_unbuilt(const struct kernel *kernel)
{
	const struct doctor *doctor = kernel->doctor;

	if (host_count(doctor, "/var/lib/dkms/" DKMS_MODULE "/build/make.log"))
		report(kernel,
		       as_text("DKMS could not build it for kernel %s, and says why in /var/lib/dkms/" DKMS_MODULE
			       "/build/make.log",
			       kernel->release));
	else if (uses_dkms(doctor) || host_count(doctor, "/lib/modules/*/*/rdmascope.ko*"))
		report(kernel, as_text("it is not built for kernel %s", kernel->release));
	else
		report(kernel, "it is not installed");
	fix_by_building(kernel);
}

static void check_signature(const struct kernel *kernel)
{
	const char *signer = module_field(kernel, "rdmascope", "signer");
	struct doctor *doctor = kernel->doctor;

	if (*signer) {
		report(kernel,
		       as_text("it is not loaded. This kernel takes only signed modules, as under "
			       "Secure Boot, so the key '%s' must be enrolled",
			       signer));
		add_fix(doctor, LOAD "  # if the key is rejected, go on");
	} else {
		report(kernel,
		       as_text("it is unsigned, and this kernel takes only signed modules, as under Secure Boot%s",
			       uses_dkms(doctor) ? ". DKMS signs if openssl is installed" : ""));
		add_build(kernel, " SIGN_KEY=key.pem SIGN_CERT=cert.der");
	}
	add_fix(doctor, "sudo mokutil --import %s  # then reboot, and confirm at the console",
		uses_dkms(doctor) ? DKMS_KEY : "cert.der");
}

/* NULL if nothing shows that it has to be built again. */
static const char *why_outdated(const struct kernel *kernel)
{
	bool for_ofed = is_for_ofed(kernel, "rdmascope");

	if (for_ofed != is_for_ofed(kernel, "ib_core"))
		return for_ofed ?
			       "it was built for OFED, but this node has the kernel's own RDMA stack" :
			       "it was built for the kernel's own RDMA stack, but this node has OFED's";
	if (kernel_log_has(kernel->doctor, "rdmascope: disagrees about version of symbol"))
		return "the kernel has refused it for its symbols' versions: it was built for "
		       "another kernel or RDMA stack, as before an upgrade of OFED";
	return NULL;
}

static void check_unloaded(const struct kernel *kernel)
{
	struct doctor *doctor = kernel->doctor;
	const char *outdated;

	if (!host_count(doctor, as_text("/lib/modules/%s", kernel->release))) {
		report(kernel,
		       as_text("it is not loaded, and there is no /lib/modules/%s: the running kernel has been "
			       "removed, or this is a container, which needs --root",
			       kernel->release));
		add_fix(doctor, LOAD "  # on the host, booted into an installed kernel");
	} else if (!*module_field(kernel, "rdmascope", "filename")) {
		check_unbuilt(kernel);
	} else if ((outdated = why_outdated(kernel))) {
		report(kernel, outdated);
		fix_by_building(kernel);
	} else if (*host_line(doctor, "/proc/sys/kernel/modules_disabled") == '1') {
		report(kernel,
		       "it is not loaded, and kernel.modules_disabled forbids that until a reboot");
		add_fix(doctor,
			"echo rdmascope | sudo tee /etc/modules-load.d/rdmascope.conf  # then reboot");
	} else if (demands_signatures(doctor)) {
		check_signature(kernel);
	} else {
		report(kernel, "it is installed, but not loaded");
		add_fix(doctor, LOAD);
	}
}

static void check_loaded(const struct kernel *kernel, const char *version)
{
	struct doctor *doctor = kernel->doctor;

	if (doctor->status && !flag_of(field(doctor->status, "module"), "in_use")) {
		report(kernel,
		       "it is loaded, but the daemon cannot use it. That takes CAP_NET_ADMIN "
		       "and the host's network namespace, as the service has");
		add_fix(doctor, FIX_RESTART);
	} else if (strcmp(version, RDMASCOPE_VERSION) != 0) {
		add_check(doctor, CHECK_WARN, "module",
			  "version %s is loaded, but this command is " RDMASCOPE_VERSION, version);
		add_fix(doctor, "sudo modprobe -r rdmascope");
		if (strcmp(module_field(kernel, "rdmascope", "version"), RDMASCOPE_VERSION) != 0)
			fix_by_building(kernel);
		else
			add_fix(doctor, LOAD);
	} else {
		add_check(doctor, CHECK_OK, "module", "version %s is loaded%s", version,
			  doctor->status ? ": every registration, QP and event is seen" : "");
	}
}

void check_module(struct doctor *doctor)
{
	json_object *version = field(field(doctor->status, "module"), "version");
	struct kernel kernel = { doctor };
	char loaded[64];

	snprintf(kernel.release, sizeof(kernel.release), "%s",
		 host_line(doctor, "/proc/sys/kernel/osrelease"));
	snprintf(loaded, sizeof(loaded), "%s",
		 json_object_get_string(version) ?:
			 host_line(doctor, "/sys/module/rdmascope/version"));
	if (*loaded)
		check_loaded(&kernel, loaded);
	else
		check_unloaded(&kernel);
}
