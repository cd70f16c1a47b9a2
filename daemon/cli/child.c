// SPDX-License-Identifier: GPL-2.0
#include "cli/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

char *output_of(const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error, status = -1;
	char *text = NULL;
	size_t size = 0;
	ssize_t length;
	FILE *output;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	output = must(fdopen(ends[0], "r"));
	length = getdelim(&text, &size, '\0', output);
	fclose(output);
	if (!error)
		waitpid(child, &status, 0);
	if (!status && length > 0)
		return text;
	free(text);
	return NULL;
}
