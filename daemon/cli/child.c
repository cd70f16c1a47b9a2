// SPDX-License-Identifier: GPL-2.0
#include "cli/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

char *output_of_call(void (*function)(const void *data), const void *data)
{
	int ends[2], status = -1;
	char *text = NULL;
	size_t size = 0;
	ssize_t length;
	FILE *output;
	pid_t child;

	if (fflush(stdout) || pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	child = fork();
	if (!child) {
		if (dup2(ends[1], STDOUT_FILENO) < 0 || !freopen("/dev/null", "w", stderr))
			_exit(EXIT_FAILURE);
		function(data);
		_exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	close(ends[1]);

	output = must(fdopen(ends[0], "r"));
	length = getdelim(&text, &size, '\0', output);
	fclose(output);
	if (child > 0)
		waitpid(child, &status, 0);
	if (!status && length > 0)
		return text;
	free(text);
	return NULL;
}

static void execute(const void *argv)
{
	execvp(*(char *const *)argv, argv);
}

char *output_of(const char *const *argv)
{
	return output_of_call(execute, argv);
}
