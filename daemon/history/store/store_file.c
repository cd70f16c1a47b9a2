// SPDX-License-Identifier: GPL-2.0
/* Finds a file that this daemon may use, and copes with one that it cannot. */
#include <errno.h>
#include <unistd.h>

#include "config.h"
#include "history/store/place.h"
#include "history/store/store.h"

#define SLOTS 8
#define DAMAGED_MAX 3

#define SAY(field, ...) snprintf(store.report.field, SENTENCE_SIZE, __VA_ARGS__)

static char *stem, *path;
static unsigned int slot = 1;

/* A host's name has no plus, so this is never another node's. */
static void choose_path(void)
{
	free(path);
	path = slot == 1 ? format("%s.db", stem) : format("%s+%u.db", stem, slot);
	SAY(path, "%s", path);
}

static bool move_with_ending(const char *to, const char *ending)
{
	CLEANUP(freep) char *old = format("%s%s", path, ending);
	CLEANUP(freep) char *new = format("%s%s", to, ending);

	return !rename(old, new) || errno == ENOENT;
}

/* A disk that damages one file after another must not be filled with them. */
static void set_aside(void)
{
	const char *reason = store.database.reason;

	for (unsigned int number = 1; number <= DAMAGED_MAX; number++) {
		CLEANUP(freep) char *aside = format("%s.damaged-%u", path, number);

		if (!access(aside, F_OK))
			continue;
		if (move_with_ending(aside, "-wal") && move_with_ending(aside, "")) {
			SAY(notice, "the store was damaged (%s), and is set aside as %s", reason,
			    aside);
			store.database.trouble = TROUBLE_NONE;
		} else {
			SAY(problem, "%s is damaged (%s), and cannot be set aside: %m", path,
			    reason);
		}
		return;
	}
	SAY(problem, "%s is damaged (%s), and %d are set aside already; remove one", path, reason,
	    DAMAGED_MAX);
}

void store_handle_trouble(void)
{
	struct database *database = &store.database;

	if (database->trouble != TROUBLE_DAMAGE)
		SAY(problem, "cannot write %s: %s", path, database->reason);
	if (database->trouble == TROUBLE_FULL && database->handle)
		database_roll_back(database);
	if (database->trouble)
		database_close(database);
	if (database->trouble == TROUBLE_DAMAGE)
		set_aside();
}

/* A daemon that has had a file keeps to it, so that its history stays in one place. */
static void open_for_writing(void)
{
	struct database *database = &store.database;

	for (database_open(database, path, true); !store.run && slot < SLOTS;
	     database_open(database, path, true)) {
		if (database->trouble != TROUBLE_IN_USE && database->trouble != TROUBLE_NEWER)
			break;
		SAY(notice, "%s is left alone, since %s", path, database->reason);
		slot++;
		choose_path();
	}
	if (!database->trouble)
		return;

	store_handle_trouble();
	if (database->trouble)
		return;
	database_open(database, path, true);
	if (database->trouble)
		SAY(problem, "cannot write %s: %s", path, database->reason);
}

void store_open(void)
{
	struct database *database = &store.database;

	if (!stem || access(config.state_dir, F_OK) < 0) {
		free(stem);
		stem = place_stem();
	}
	if (!stem) {
		SAY(problem, "cannot use the state directory %s: %m", config.state_dir);
		return;
	}
	choose_path();

	/* Opening reads through the file, so one that can only be read is not opened again. */
	if (database->handle && access(path, W_OK) < 0 && errno != ENOENT)
		return;

	database_close(database);
	open_for_writing();
	if (database->trouble == TROUBLE_DISK || database->trouble == TROUBLE_FULL)
		database_open(database, path, false);
	if (database->handle)
		store.run = store.run ?: database->runs + 1;
}
