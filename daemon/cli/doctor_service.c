// SPDX-License-Identifier: GPL-2.0
/* Whether the daemon answers, and what it lets this user see. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/doctor.h"

#define EXIT_STATUS_OF_MISTAKE "ExecMainStatus=2\n"

static void check_unit(struct doctor *doctor, const char *unit)
{
	if (strstr(unit, "LoadState=not-found")) {
		add_check(doctor, CHECK_FAIL, "service", "rdmascoped.service is not installed");
		add_fix(doctor,
			"sudo systemctl daemon-reload  # after the package, or make install");
		add_fix(doctor, "sudo systemctl enable --now rdmascoped");
	} else if (strstr(unit, "LoadState=masked")) {
		add_check(doctor, CHECK_FAIL, "service", "rdmascoped.service is masked");
		add_fix(doctor, "sudo systemctl unmask rdmascoped");
		add_fix(doctor, "sudo systemctl enable --now rdmascoped");
	} else if (strstr(unit, "ActiveState=inactive")) {
		add_check(doctor, CHECK_FAIL, "service", "rdmascoped.service is stopped");
		add_fix(doctor, "sudo systemctl enable --now rdmascoped");
	} else if (strstr(unit, "ActiveState=active")) {
		add_check(
			doctor, CHECK_FAIL, "service",
			"rdmascoped.service runs, so api.socket may name another socket: give that with --socket");
		add_fix(doctor, FIX_RESTART);
	} else {
		add_check(doctor, CHECK_FAIL, "service", "rdmascoped.service %s",
			  strstr(unit, EXIT_STATUS_OF_MISTAKE) ?
				  "ended on a mistake in its settings, which its log names" :
				  "has failed or is still starting; its log says why");
		add_fix(doctor, FIX_DAEMON_LOG);
		add_fix(doctor, FIX_RESTART);
	}
}

/* NULL without systemd. */
static char *unit_properties(const struct doctor *doctor)
{
	if (!host_count(doctor, "/run/systemd/system"))
		return NULL;
	return output_of(STRINGS("systemctl", "show", "rdmascoped.service",
				 "--property=LoadState,ActiveState,ExecMainStatus"));
}

static void check_failure(struct doctor *doctor)
{
	CLEANUP(freep) char *unit = unit_properties(doctor);
	int error = doctor->failure.error;

	if (error == EACCES) {
		add_check(
			doctor, CHECK_FAIL, "daemon",
			"you may not open %s, which the daemon leaves open to all: look at the directories above it",
			doctor->socket);
		add_fix(doctor, "sudo namei -l '%s'", doctor->socket);
	} else if (error == ENOENT || error == ECONNREFUSED) {
		add_check(doctor, CHECK_FAIL, "daemon", "%s %s, so nothing is being watched",
			  error == ENOENT ? "there is no socket" : "nothing listens on",
			  doctor->socket);
		if (unit)
			check_unit(doctor, unit);
		else
			add_fix(doctor, "sudo rdmascoped  # it stays in the foreground");
	} else {
		add_check(doctor, CHECK_FAIL, "daemon", "the socket %s is there, but of no use: %s",
			  doctor->socket, doctor->failure.text);

		/* systemd goes on listening for a service that cannot start. */
		if (unit && !strstr(unit, "ActiveState=active")) {
			check_unit(doctor, unit);
			return;
		}
		add_fix(doctor, FIX_DAEMON_LOG);
		add_fix(doctor, FIX_RESTART);
	}
}

void check_daemon(struct doctor *doctor)
{
	const char *version = text_of(doctor->status, "version");

	if (!doctor->status) {
		check_failure(doctor);
	} else if (strcmp(version, RDMASCOPE_VERSION) != 0) {
		add_check(doctor, CHECK_WARN, "daemon",
			  "version %s is running, but this command is " RDMASCOPE_VERSION, version);
		add_fix(doctor, FIX_RESTART);
	} else {
		add_check(doctor, CHECK_OK, "daemon", "version %s answers at %s", version,
			  doctor->socket);
	}
}

static bool lists_user(const struct group *group, const char *name)
{
	for (char *const *member = group->gr_mem; *member; member++)
		if (!strcmp(*member, name))
			return true;
	return false;
}

void check_access(struct doctor *doctor)
{
	static const char limit[] = "you see only your own jobs, and cannot record";
	const struct passwd *user = getpwuid(geteuid());
	const char *name = user ? user->pw_name : "USER";
	const struct group *group = getgrnam(OPERATOR_GROUP);

	if (flag_of(doctor->status, "sees_all_jobs")) {
		add_check(doctor, CHECK_OK, "access", "you see every job");
	} else if (!group) {
		add_check(doctor, CHECK_WARN, "access", "%s: there is no group " OPERATOR_GROUP,
			  limit);
		add_fix(doctor, "sudo groupadd --system " OPERATOR_GROUP);
		add_fix(doctor, "sudo usermod -aG " OPERATOR_GROUP " %s", name);
		add_fix(doctor, FIX_RESTART);
	} else if (getegid() == group->gr_gid || group_member(group->gr_gid)) {
		add_check(doctor, CHECK_WARN, "access",
			  "%s: you are in the group " OPERATOR_GROUP
			  ", but the daemon is older than the group, or knows another",
			  limit);
		add_fix(doctor, FIX_RESTART);
	} else if (lists_user(group, name)) {
		add_check(doctor, CHECK_WARN, "access",
			  "%s: you joined the group " OPERATOR_GROUP " after this login", limit);
		add_fix(doctor, "newgrp " OPERATOR_GROUP);
	} else {
		add_check(doctor, CHECK_WARN, "access",
			  "%s: you are not in the group " OPERATOR_GROUP, limit);
		add_fix(doctor, "sudo usermod -aG " OPERATOR_GROUP " %s  # then log in again",
			name);
	}
}
