// SPDX-License-Identifier: GPL-2.0
#include "cli/fields.h"

#include <pwd.h>
#include <stdarg.h>
#include <string.h>

json_object *field(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(field(object, key)) ?: UNKNOWN;
}

uint64_t number_of(json_object *object, const char *key)
{
	return json_object_get_uint64(field(object, key));
}

bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(field(object, key));
}

size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *members_of(json_object *object, const char *key)
{
	static json_object *none;

	none = none ?: must(json_object_new_object());
	return json_object_is_type(field(object, key), json_type_object) ? field(object, key) :
									   none;
}

const char *as_text(const char *template, ...)
{
	static char buffers[16][256];
	static unsigned int next;
	char *text = buffers[next++ % ARRAY_SIZE(buffers)];
	va_list arguments;

	va_start(arguments, template);
	vsnprintf(text, sizeof(buffers[0]), template, arguments);
	va_end(arguments);
	return text;
}

static const char *scaled(json_object *value, double factor, double step, const char *const *units)
{
	if (!value)
		return UNKNOWN;
	return as_text("%s", amount_of(json_object_get_double(value) * factor, step, units).text);
}

const char *as_bytes(json_object *value)
{
	return value ? as_text("%s", amount_of_bytes(json_object_get_uint64(value)).text) : UNKNOWN;
}

const char *as_bit_rate(json_object *value, double bits_per_unit)
{
	static const char *const units[] = { " b/s", " kb/s", " Mb/s", " Gb/s", " Tb/s", NULL };

	return scaled(value, bits_per_unit, 1000, units);
}

const char *as_rate(json_object *value)
{
	static const char *const units[] = { "/s", "k/s", "M/s", "G/s", NULL };

	return scaled(value, 1, 1000, units);
}

const char *as_duration(json_object *value, double seconds_per_unit)
{
	static const char *const short_units[] = { " ns", " us", " ms", " s", NULL };
	static const char *const long_units[] = { " s", " min", " h", NULL };
	double seconds = json_object_get_double(value) * seconds_per_unit;

	if (seconds > 0 && seconds < 1)
		return scaled(value, seconds_per_unit * NS_PER_SEC, 1000, short_units);
	return scaled(value, seconds_per_unit, 60, long_units);
}

const char *as_pod(json_object *job)
{
	return as_text("%s/%s", text_of(job, "pod_namespace"), text_of(job, "pod_name"));
}

const char *as_user(json_object *uid)
{
	const struct passwd *user = uid ? getpwuid(json_object_get_uint64(uid)) : NULL;

	return user ? as_text("%s", user->pw_name) : json_object_get_string(uid) ?: UNKNOWN;
}

/* What a peer may do matters most, so the common flags are single letters. */
const char *as_access(json_object *region)
{
	static const char *const letters[][2] = {
		{ "local_write", "w" },
		{ "remote_read", "R" },
		{ "remote_write", "W" },
		{ "remote_atomic", "A" },
	};
	char flags[] = "----", others[192] = "";
	json_object *flag;

	if (!flag_of(region, "access_known"))
		return "?";

	for_each_row(flag, field(region, "access")) {
		const char *name = json_object_get_string(flag);
		size_t i = 0;

		while (i < ARRAY_SIZE(letters) && strcmp(name, letters[i][0]) != 0)
			i++;
		if (i < ARRAY_SIZE(letters))
			flags[i] = *letters[i][1];
		else
			snprintf(strchr(others, '\0'), sizeof(others) - strlen(others), ",%s",
				 name);
	}
	return as_text("%s%s", flags, others);
}

const char *as_error(json_object *object)
{
	if (!field(object, "errno"))
		return "";
	return as_text("%s (%s)", text_of(object, "error"),
		       strerror((int)number_of(object, "errno")));
}

const char *as_remote_port(json_object *object)
{
	static const char ipv4_prefix[] = "::ffff:";
	const char *gid = text_of(object, "remote_gid");

	if (field(object, "remote_lid"))
		return as_text("lid%s", text_of(object, "remote_lid"));
	return strncmp(gid, ipv4_prefix, strlen(ipv4_prefix)) ? gid : gid + strlen(ipv4_prefix);
}

const char *as_peer(json_object *qp)
{
	if (!field(qp, "remote_lid") && !field(qp, "remote_gid"))
		return text_of(qp, "remote_qpn");
	return as_text("%s@%s", text_of(qp, "remote_qpn"), as_remote_port(qp));
}

static bool counts_bytes(const char *name)
{
	return strstr(name, "_bytes");
}

const char *as_counter_rate(json_object *rate, const char *name)
{
	/* Microseconds a second are a share of the time. */
	if (rate && strstr(name, "_pause_us"))
		return as_text("%.1f%%", json_object_get_double(rate) / 1e4);
	return counts_bytes(name) ? as_bit_rate(rate, CHAR_BIT) : as_rate(rate);
}

json_object *counter_of(json_object *row, const char *name)
{
	return field(field(row, "counters"), name);
}

const char *counter_rate(json_object *row, const char *name)
{
	return as_counter_rate(field(counter_of(row, name), "rate"), name);
}

const char *counter_peak(json_object *row, const char *name)
{
	return as_counter_rate(field(counter_of(row, name), "peak"), name);
}

static const char *counter_amount(json_object *row, const char *name, const char *key)
{
	json_object *counter = counter_of(row, name);

	return counts_bytes(name) ? as_bytes(field(counter, key)) : text_of(counter, key);
}

const char *counter_total(json_object *row, const char *name)
{
	return counter_amount(row, name, "total");
}

const char *counter_growth(json_object *row, const char *name)
{
	return counter_amount(row, name, "growth");
}

const char *counter_notes(json_object *row)
{
	char notes[64] = "";

	json_object_object_foreach(members_of(row, "counters"), name, counter) {
		const char *quality = text_of(counter, "quality");

		(void)name;
		if (strcmp(quality, "ok") != 0 && !strstr(notes, quality))
			snprintf(strchr(notes, '\0'), sizeof(notes) - strlen(notes), "%s%s",
				 *notes ? "," : "", quality);
	}
	return as_text("%s", notes);
}
