// SPDX-License-Identifier: GPL-2.0
/* The settings, from the configuration file and the command line. */
#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <ini.h>
#include <inttypes.h>
#include <string.h>

#define FILE_SIZE_MAX (64 << 10)

struct config config;

static const struct setting {
	const char *key;
	const char *initial;
	char **text;
	uint64_t *number;
	uint64_t min, max;
	bool is_list; /* lines in a file add up */
	bool required;
	bool is_switch;
	bool is_key; /* 64 bits in hexadecimal, and never repeated in a message */
} settings[] = {
	{ "sample.interval_ms", "", .number = &config.interval_ms, .min = 1, .max = 3600000 },
	{ "devices.exclude", "", .text = &config.exclude, .is_list = true },
	{ "events.buffer_kb", "8192", .number = &config.event_buffer_kb, .min = 4, .max = 524288,
	  .required = true },
	{ "congestion.key", "", .number = &config.congestion_key, .is_key = true },
	{ "congestion.read_log", "1", .number = &config.read_congestion_log, .max = 1,
	  .required = true },
	{ "jobs.bind_counters", "0", .number = &config.bind_counters, .is_switch = true },
	{ "gpu.interval_s", "10", .number = &config.gpu_interval_s, .max = 86400,
	  .required = true },
	{ "probe.enabled", "0", .number = &config.probe_enabled, .is_switch = true },
	{ "probe.peers", "", .text = &config.probe_peers, .is_list = true },
	{ "probe.rounds", "1", .number = &config.probe_rounds, .min = 1, .max = 100,
	  .required = true },
	{ "probe.keep_open", "0", .number = &config.probe_keep_open, .is_switch = true },
	{ "probe.service_level", "0", .number = &config.probe_service_level, .max = 15 },
	{ "probe.traffic_class", "0", .number = &config.probe_traffic_class, .max = 255 },
	{ "history.enabled", "1", .number = &config.history_enabled, .is_switch = true,
	  .required = true },
	{ "history.max_mb", "", .number = &config.history_mb, .min = HISTORY_MB_MIN, .max = 65536 },
	{ "api.socket", DEFAULT_SOCKET, .text = &config.socket, .required = true },
	{ "api.listen", "", .text = &config.listen },
	{ "state.dir", DEFAULT_STATE_DIR, .text = &config.state_dir, .required = true },
};

struct parser {
	const char *path;
	FILE *file;
	unsigned int line;
	size_t size;
	unsigned int set_on_line[ARRAY_SIZE(settings)];
};

/* Trims in place. */
static char *trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static bool parse_key(const char *text, uint64_t *key)
{
	size_t digits = strncasecmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdefABCDEF");

	*key = strtoull(text, NULL, 16);
	return digits && digits <= 2 * sizeof(*key) && !text[2 + digits];
}

static bool parse_switch(const char *text, uint64_t *on)
{
	static const char *const words[] = { "0", "1", "no", "yes", "false", "true", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*on = i % 2;
		if (!strcasecmp(text, words[i]))
			return true;
	}
	return false;
}

static const struct setting *setting_find(const char *place, const char *key)
{
	char known[1024] = "";

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!strcasecmp(key, settings[i].key))
			return &settings[i];
		snprintf(strchr(known, '\0'), sizeof(known) - strlen(known), "%s%s", i ? ", " : "",
			 settings[i].key);
	}
	die(EXIT_USAGE, "%s: unknown key '%s'; the keys are %s", place, key, known);
}

static void setting_store(const struct setting *setting, const char *place, const char *text)
{
	CLEANUP(freep) char *copy = must(strdup(text));
	const char *value = unquote(trim(copy));

	if (!*value && setting->required)
		die(EXIT_USAGE, "%s: %s needs a value", place, setting->key);

	/* Pasted from a page, a no-break space would quietly join two globs into one. */
	for (const char *byte = value; setting->is_list && *byte; byte++)
		if (!isascii(*byte))
			die(EXIT_USAGE,
			    "%s: %s has a character outside ASCII, perhaps a no-break space", place,
			    setting->key);

	if (setting->text) {
		free(*setting->text);
		*setting->text = must(strdup(value));
	} else if (!*value) {
		*setting->number = 0;
	} else if (setting->is_switch) {
		if (!parse_switch(value, setting->number))
			die(EXIT_USAGE, "%s: %s must be 1 or 0, not '%s'", place, setting->key,
			    value);
	} else if (setting->is_key) {
		if (!parse_key(value, setting->number))
			die(EXIT_USAGE, "%s: %s must be 0x and up to 16 hexadecimal digits", place,
			    setting->key);
	} else if (!parse_number(value, setting->min, setting->max, setting->number)) {
		die(EXIT_USAGE,
		    "%s: %s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		    place, setting->key, setting->min, setting->max, value);
	}
}

void config_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		setting_store(&settings[i], "defaults", settings[i].initial);
}

void config_set(const char *option, const char *key, const char *value)
{
	CLEANUP(freep) char *copy = must(strdup(key));

	setting_store(setting_find(option, trim(copy)), option, value);
}

static int on_key(void *data, const char *section, const char *name, const char *value)
{
	struct parser *parser = data;
	CLEANUP(freep) char *place = format("%s:%u", parser->path, parser->line);
	CLEANUP(freep) char *prefix = must(strdup(section));
	CLEANUP(freep) char *key = format("%s%s%s", trim(prefix), *section ? "." : "", name);
	const struct setting *setting = setting_find(place, key);
	unsigned int *earlier_line = &parser->set_on_line[setting - settings];
	CLEANUP(freep)
	char *joined = format("%s %s", setting->is_list ? *setting->text : "", value);

	if (*earlier_line && !setting->is_list)
		die(EXIT_USAGE, "%s: %s is already set on line %u; keep one of the two", place,
		    setting->key, *earlier_line);

	*earlier_line = parser->line;
	setting_store(setting, place, joined);
	return 1;
}

/* Left to itself, inih splits a long line and takes an indented one for a continuation. */
static char *next_line(char *buffer, int size, void *data)
{
	struct parser *parser = data;
	const char *path = parser->path;
	char *line, *end;

	memset(buffer, 0, size);
	if (!fgets(buffer, size, parser->file))
		return NULL;

	parser->line++;
	parser->size += strlen(buffer);
	if (parser->size > FILE_SIZE_MAX)
		die(EXIT_USAGE, "%s: the file is larger than %d KiB", path, FILE_SIZE_MAX >> 10);
	if (ftell(parser->file) > (long)parser->size || !*buffer)
		die(EXIT_USAGE, "%s:%u: NUL byte; save the file as UTF-8 text", path, parser->line);

	end = strchr(buffer, '\r');
	if (end && end[strspn(end, "\r\n")])
		die(EXIT_USAGE, "%s:%u: lines end in a bare CR; save the file with LF or CRLF",
		    path, parser->line);
	if (!strchr(buffer, '\n') && !feof(parser->file))
		die(EXIT_USAGE, "%s:%u: the line is longer than %d bytes", path, parser->line,
		    size - 2);

	for (end = buffer; (end = strpbrk(end, "#;")); end++)
		if (end > buffer && isspace((unsigned char)end[-1]))
			*end = '\0';

	line = trim(buffer);
	end = strchr(line, ']');
	if (*line == '[' && !end)
		die(EXIT_USAGE, "%s:%u: expected '[section]', not '%s'", path, parser->line, line);
	if (*line == '[' && end[1])
		die(EXIT_USAGE, "%s:%u: '%s' must be on a line of its own", path, parser->line,
		    trim(end + 1));
	return memmove(buffer, line, strlen(line) + 1);
}

void config_load(const char *path, bool must_exist)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	struct parser parser = { .path = path, .file = file };
	int bad_line;

	if (!file && errno == ENOENT && !must_exist)
		return;

	bad_line = file ? ini_parse_stream(next_line, &parser, on_key, &parser) : 0;
	if (!file || ferror(file))
		die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
	if (bad_line)
		die(EXIT_USAGE, "%s:%d: expected '[section]' or 'key = value'", path, bad_line);
}

bool config_excludes(const char *device)
{
	CLEANUP(freep) char *globs = must(strdup(config.exclude));
	char *rest = globs;
	const char *glob;

	while ((glob = strsep(&rest, LIST_SEPARATORS)))
		if (*glob && !fnmatch(glob, device, FNM_CASEFOLD))
			return true;
	return false;
}
