// SPDX-License-Identifier: GPL-2.0
/* Allocation, text and number helpers that the daemon and the CLI share. */
#include "util.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

void *must(void *allocation)
{
	if (!allocation) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		_exit(EXIT_FAILURE);
	}
	return allocation;
}

void *array_grow(void *array, size_t count, size_t element_size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if (powerof2(count))
		array = must(reallocarray(array, MAX(2 * count, 1), element_size));
	memset((char *)array + count * element_size, 0, element_size);
	return array;
}

static char *vformat(const char *template, va_list arguments)
{
	char *text;

	return must(vasprintf(&text, template, arguments) < 0 ? NULL : text);
}

char *format(const char *template, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, template);
	text = vformat(template, arguments);
	va_end(arguments);
	return text;
}

struct amount amount_of(double number, double step, const char *const *units)
{
	struct amount amount;
	int decimals;

	for (; number >= step - 0.5 && units[1]; units++)
		number /= step;
	decimals = number == (double)(uint64_t)number ? 0 : (number < 99.95) + (number < 9.995);
	snprintf(amount.text, sizeof(amount.text), "%.*f%s", decimals, number, *units);
	return amount;
}

struct amount amount_of_bytes(uint64_t bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };

	return amount_of((double)bytes, 1024, units);
}

bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno && *number >= min && *number <= max;
}

/* The C library calls these printable, but they reorder the text around them, or hide. */
static bool is_deceptive(wchar_t character)
{
	return character == 0x061c || character == 0x200b || character == 0x200e ||
	       character == 0x200f || (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2060 && character <= 0x206f) || character == 0xfeff;
}

char *printable(const char *text, bool ascii_only)
{
	char *copy = must(malloc(strlen(text) * strlen("\\xNN") + 1));
	char *end = copy;

	while (*text) {
		wchar_t character = (unsigned char)*text;
		size_t size = 1;

		if (character >= ' ' && character <= '~') {
			*end++ = *text++;
			continue;
		}

		if (character > 0x7f && !ascii_only)
			size = mbrtowc(&character, text, MB_LEN_MAX, &(mbstate_t){});
		else if (character > 0x7f)
			character = 0;

		if (size <= MB_LEN_MAX && iswprint(character) && !is_deceptive(character)) {
			end = mempcpy(end, text, size);
			text += size;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*text++);
		}
	}
	*end = '\0';
	return copy;
}

static int (*report_death)(const char *line);

void die_through(int (*report)(const char *line))
{
	report_death = report;
}

void die(int status, const char *template, ...)
{
	char *message, *line;
	va_list arguments;

	va_start(arguments, template);
	message = vformat(template, arguments);
	va_end(arguments);
	line = printable(message, false);
	if (report_death)
		status = report_death(line);
	else
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
	free(line);
	free(message);
	exit(status);
}

void die_of_option(int result, char *const *argv)
{
	const char *argument = argv[optind - 1];

	if (result == ':')
		die(EXIT_USAGE, "option '%s' needs a value", argument);
	if (optopt && strncmp(argument, "--", 2) != 0)
		die(EXIT_USAGE, "unknown option '-%c'; try --help", optopt);
	die(EXIT_USAGE, "unknown option '%s'; try --help", argument);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

void text_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}
