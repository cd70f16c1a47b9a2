// SPDX-License-Identifier: GPL-2.0
#include "cli/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static _Noreturn void die_of_output(const char *path)
{
	if (errno == EEXIST)
		die(EXIT_FAILURE, "%s exists; choose another name, or --force", path);
	die(EXIT_FAILURE, "cannot write %s: %s", path ?: "the output", strerror(errno));
}

struct output output_to(const struct invocation *invocation, const char *path)
{
	return (struct output){ path && strcmp(path, "-") != 0 ? path : NULL,
				invocation->options[OPTION_FORCE] };
}

static FILE *open_output(const struct output *output)
{
	struct stat status;
	bool may_exist;

	if (!output->path)
		return stdout;

	/* It names every user's jobs. */
	umask(umask(0) | S_IRWXO);

	/* Elsewhere than /dev, what is no plain file may be a link or a pipe that a user has left. */
	may_exist =
		output->force || (!strncmp(output->path, "/dev/", strlen("/dev/")) &&
				  strncmp(output->path, "/dev/shm/", strlen("/dev/shm/")) != 0 &&
				  !stat(output->path, &status) &&
				  (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)));
	return fopen(output->path, may_exist ? "we" : "wxe");
}

void output_put(struct output *output, const char *text, size_t size)
{
	output->file = output->file ?: open_output(output);
	if (!output->file || fwrite(text, 1, size, output->file) != size || fflush(output->file))
		die_of_output(output->path);
}

void output_close(struct output *output)
{
	if (output->path && fclose(output->file))
		die_of_output(output->path);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die_of_output(NULL);
}
