// SPDX-License-Identifier: GPL-2.0
/* Reads JSON into a struct, and refuses whatever its table does not allow. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "history/field.h"

#define SHOWN_MAX 60
#define EXACT_DOUBLE_MAX 0x1p53
#define SIGNED_MIN (-2)

void input_refuse(const struct input *input, const char *template, ...)
{
	va_list arguments;
	char cause[512];

	va_start(arguments, template);
	vsnprintf(cause, sizeof(cause), template, arguments);
	va_end(arguments);
	die(EXIT_FAILURE, "%s: line %" PRIu64 ": %s", input->file, input->line, cause);
}

void *input_allocate(struct input *input, size_t count, size_t size)
{
	return *APPEND(input->allocations, input->allocation_count) = must(calloc(count + 1, size));
}

void input_release(struct input *input)
{
	while (input->allocation_count)
		free(input->allocations[--input->allocation_count]);
}

static _Noreturn void refuse_value(const struct input *input, const char *name, json_object *value,
				   const char *expected)
{
	const char *text = json_object_to_json_string_ext(
		value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	input_refuse(input, "'%.*s' must be %s, not %.*s%s", SHOWN_MAX, name, expected, SHOWN_MAX,
		     text, strlen(text) > SHOWN_MAX ? "..." : "");
}

static void expect(const struct input *input, const char *name, json_object *value, json_type type,
		   const char *expected)
{
	if (!json_object_is_type(value, type))
		refuse_value(input, name, value, expected);
}

static double real_of(json_object *value)
{
	json_type type = json_object_get_type(value);

	return type == json_type_int || type == json_type_double ? json_object_get_double(value) :
								   NAN;
}

static uint64_t read_whole(const struct input *input, const char *name, json_object *value,
			   uint64_t min, uint64_t max)
{
	double real = real_of(value);
	bool whole = real >= 0 && real < EXACT_DOUBLE_MAX && real == floor(real);
	uint64_t number = whole ? (uint64_t)real : 0;
	char expected[96];

	/* json-c turns every larger integer into the largest. */
	if (real >= 0 && json_object_is_type(value, json_type_int)) {
		number = json_object_get_uint64(value);
		whole = number < UINT64_MAX || strstr(input->text, "18446744073709551615");
		if (!whole)
			input_refuse(input, "'%.*s' does not fit in 64 bits", SHOWN_MAX, name);
	}
	if (whole && number >= min && number <= max)
		return number;

	snprintf(expected, sizeof(expected), "a whole number from %" PRIu64 " to %" PRIu64 "%s",
		 min, max,
		 real >= EXACT_DOUBLE_MAX && max == UINT64_MAX ? ", in plain digits" : "");
	refuse_value(input, name, value, expected);
}

static uint64_t read_scaled(const struct input *input, const struct field *field,
			    json_object *value)
{
	double scaled = real_of(value) * (double)field->scale;
	char expected[64];

	if (scaled >= 0 && scaled <= (double)field->max)
		return llround(scaled);
	snprintf(expected, sizeof(expected), "a number from 0 to %" PRIu64,
		 field->max / field->scale);
	refuse_value(input, field->name, value, expected);
}

static uint64_t read_moment(const struct input *input, const char *name, json_object *value)
{
	const struct times *times = &input->times;
	double since_ns = real_of(value) * NS_PER_SEC;

	if (!(since_ns <= SECONDS_MAX_NS))
		refuse_value(input, name, value, "a time in seconds");
	/* The model takes 0 for "never". */
	if (since_ns <= -(double)times->origin_ns)
		return 1;
	if (times->origin_ns + llround(since_ns) > times->now_ns)
		refuse_value(input, name, value, "no later than the line's 't'");
	return times->origin_ns + llround(since_ns);
}

static uint64_t read_name(const struct input *input, const struct field *field, const char *name)
{
	uint64_t value;

	if (!field_value_of(field, name, &value))
		input_refuse(input, "'%s' has no '%.*s'", field->name, SHOWN_MAX, name);
	return value;
}

static uint64_t read_choice(const struct input *input, const struct field *field,
			    json_object *value)
{
	if (field->max && !isnan(real_of(value)))
		return read_whole(input, field->name, value, 0, field->max);
	expect(input, field->name, value, json_type_string, "a name");
	return read_name(input, field, json_object_get_string(value));
}

static uint64_t read_flags(const struct input *input, const struct field *field, json_object *list)
{
	uint64_t flags = 0;

	expect(input, field->name, list, json_type_array, "a list of names");
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		json_object *flag = json_object_array_get_idx(list, i);

		if (json_object_is_type(flag, json_type_string))
			flags |= UINT64_C(1) << read_choice(input, field, flag);
		else
			flags |= read_whole(input, field->name, flag, 0, field_max(field));
	}
	return flags;
}

/* The module's own two come first, and a recording's numbers follow them. */
static uint64_t read_owner(const struct input *input, const struct field *field, json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		return read_choice(input, field, value);
	return read_whole(input, field->name, value, 1, INT64_MAX) + RDMASCOPE_OWNER_OVERFLOW;
}

static uint64_t read_integer(const struct input *input, const struct field *field,
			     json_object *value)
{
	switch (field->kind) {
	case FIELD_SIGNED:
		if (real_of(value) == SIGNED_MIN || real_of(value) == -1)
			return json_object_get_int64(value);
		return read_whole(input, field->name, value, 0, INT32_MAX);
	case FIELD_BOOL:
		expect(input, field->name, value, json_type_boolean, "true or false");
		return json_object_get_boolean(value);
	case FIELD_SCALED:
		return read_scaled(input, field, value);
	case FIELD_MOMENT:
		return read_moment(input, field->name, value);
	case FIELD_NAME:
		return read_choice(input, field, value);
	case FIELD_FLAGS:
		return read_flags(input, field, value);
	case FIELD_OWNER:
		return read_owner(input, field, value);
	default:
		return read_whole(input, field->name, value, 0, field_max(field));
	}
}

static const char *read_text(const struct input *input, const struct field *field,
			     json_object *value, size_t max)
{
	const char *text = json_object_get_string(value);

	if (!value)
		return "";
	expect(input, field->name, value, json_type_string, "text");
	if (strlen(text) != (size_t)json_object_get_string_len(value))
		refuse_value(input, field->name, value, "text without a NUL");
	if (strlen(text) > max && !input->cuts_text)
		input_refuse(input, "'%s' is longer than %zu bytes", field->name, max);
	return text;
}

/* The daemon's own text fits its array again once the \xNN that it was written with are undone. */
static void copy_text(char *member, size_t size, const char *text)
{
	bool is_spelt = strlen(text) >= size;
	size_t length = 0;

	while (*text && length < size - 1) {
		bool is_escape = is_spelt && !strncmp(text, "\\x", 2) &&
				 strspn(text + 2, "0123456789abcdef") >= 2;
		int byte = is_escape ? (int)strtol((char[]){ text[2], text[3], 0 }, NULL, 16) : ' ';

		is_escape = byte && (byte < ' ' || byte > '~');
		member[length++] = (char)(is_escape ? byte : *text);
		text += is_escape ? strlen("\\xNN") : 1;
	}
	member[length] = '\0';
}

static void read_totals(const struct input *input, const struct field *field, json_object *object,
			uint64_t *totals)
{
	expect(input, field->name, object, json_type_object, "an object");
	json_object_object_foreach(object, name, value)
		totals[read_name(input, field, name)] =
			read_whole(input, name, value, 0, UINT64_MAX);
}

static struct values read_values(struct input *input, const struct field *field,
				 json_object *object)
{
	struct reading *readings;
	size_t count = 0;

	expect(input, field->name, object, json_type_object, "an object");
	readings = input_allocate(input, json_object_object_length(object), sizeof(*readings));
	json_object_object_foreach(object, name, value)
		if (value)
			readings[count++] = (struct reading){ name, read_whole(input, name, value,
									       0, UINT64_MAX) };
	return (struct values){ readings, count };
}

static void read_list(struct input *input, const struct field *field, json_object *list, char *base)
{
	struct field element = *field->fields;
	size_t max = field->kind == FIELD_ARRAY ? field->size / element.size : field->max, count;
	char *elements = base + field->offset;

	expect(input, field->name, list, json_type_array, "a list");
	count = json_object_array_length(list);
	if (count > max)
		input_refuse(input, "'%s' has more than %zu entries", field->name, max);

	if (field->kind == FIELD_LIST) {
		elements = input_allocate(input, count, element.size);
		memcpy(base + field->offset, &elements, sizeof(elements));
		*(size_t *)(base + field->count_offset) = count;
	}
	element.name = field->name;
	element.required = true;
	for (size_t i = 0; i < count; i++, elements += element.size) {
		if (element.kind == FIELD_OBJECT)
			fields_init(element.fields, elements, input->times.at_ns);
		field_read(input, &element, json_object_array_get_idx(list, i), elements);
	}
}

void field_read(struct input *input, const struct field *field, json_object *value, void *base)
{
	char *member = (char *)base + field->offset;

	if (!value && field->required)
		input_refuse(input, "'%s' cannot be null", field->name);
	if (field->given)
		((bool *)base)[field->given - 1] = value;

	if (field->kind <= FIELD_OWNER) {
		field_store(field, base,
			    value ? read_integer(input, field, value) : field->unknown);
	} else if (field->kind == FIELD_CHARS) {
		copy_text(member, field->size, read_text(input, field, value, field->size - 1));
	} else if (field->kind == FIELD_STRING) {
		*(const char **)member = read_text(input, field, value, field->max);
	} else if (!value) {
		return;
	} else if (field->kind == FIELD_GID) {
		if (inet_pton(AF_INET6, json_object_get_string(value), member) != 1)
			refuse_value(input, field->name, value, "like fe80::1 or ::ffff:192.0.2.1");
	} else if (field->kind == FIELD_TOTALS) {
		read_totals(input, field, value, (uint64_t *)member);
	} else if (field->kind == FIELD_VALUES) {
		*(struct values *)member = read_values(input, field, value);
	} else if (field->kind == FIELD_OBJECT) {
		expect(input, field->name, value, json_type_object, "an object");
		fields_read(input, field->fields, value, member);
	} else if (field->kind == FIELD_LIST || field->kind == FIELD_ARRAY) {
		read_list(input, field, value, base);
	}
}

static bool read_named(struct input *input, const struct field *fields, const char *name,
		       json_object *value, char *base)
{
	for (const struct field *field = fields; field->name; field++) {
		if (field->kind == FIELD_INLINE) {
			if (read_named(input, field->fields, name, value, base + field->offset))
				return true;
		} else if (*name == *field->name && !strcmp(name, field->name)) {
			field_read(input, field, value, base);
			return true;
		}
	}
	return false;
}

static void check_required(const struct input *input, const struct field *fields,
			   json_object *object)
{
	for (const struct field *field = fields; field->name; field++)
		if (field->kind == FIELD_INLINE)
			check_required(input, field->fields, object);
		else if (field->required && !json_object_object_get_ex(object, field->name, NULL))
			input_refuse(input, "'%s' is missing", field->name);
}

void fields_read(struct input *input, const struct field *fields, json_object *object, void *base)
{
	json_object_object_foreach(object, name, value)
		if (!read_named(input, fields, name, value, base))
			input_refuse(input, "unknown field '%.*s'", SHOWN_MAX, name);
	check_required(input, fields, object);
}
