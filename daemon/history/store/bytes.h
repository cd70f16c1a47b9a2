/* SPDX-License-Identifier: GPL-2.0 */
/* Growing buffers, and numbers in as few bytes as they need (LEB128). */
#ifndef RDMASCOPE_STORE_BYTES_H
#define RDMASCOPE_STORE_BYTES_H

#include <string.h>

#include "util.h"

#define NUMBER_SIZE_MAX 10

struct bytes {
	uint8_t *data;
	size_t size;
	size_t room;
};

/* Reads what may be damaged. Past its end it gives zeros, and is bad from then on. */
struct span {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

static inline void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){};
}

/* Where to write up to this much. The writer then adds to the size. */
static inline uint8_t *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (bytes->size + more >= bytes->room) {
		bytes->room = bytes->size + bytes->size / 4 + MAX(more + 1, 256);
		bytes->data = must(realloc(bytes->data, bytes->room));
	}
	return bytes->data + bytes->size;
}

static inline void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_reserve(bytes, size), data, size);
	bytes->size += size;
}

static inline uint8_t *write_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static inline void bytes_add_number(struct bytes *bytes, uint64_t number)
{
	uint8_t *end = write_number(bytes_reserve(bytes, NUMBER_SIZE_MAX), number);

	bytes->size = end - bytes->data;
}

static inline void bytes_add_text(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text) + 1);
}

static inline struct span span_of(const void *data, size_t size)
{
	return (struct span){ data, size ? (const uint8_t *)data + size : data };
}

static inline size_t span_size(const struct span *span)
{
	return span->end - span->at;
}

static inline uint64_t span_number(struct span *span)
{
	uint64_t number = 0;

	if (span->at < span->end && *span->at < 0x80)
		return *span->at++;
	for (unsigned int shift = 0; shift < 64 && span->at < span->end; shift += 7) {
		number |= (uint64_t)(*span->at & 0x7f) << shift;
		if (*span->at++ < 0x80)
			return number;
	}
	span->bad = true;
	return 0;
}

static inline struct span span_take(struct span *span, uint64_t size)
{
	struct span part = { span->at, span->at };

	if (size > span_size(span))
		span->bad = true;
	else
		part.end = span->at += size;
	return part;
}

static inline const char *span_text(struct span *span)
{
	size_t length = span_size(span) ? strnlen((const char *)span->at, span_size(span)) : 0;
	struct span text = span_take(span, length + 1);

	return span->bad ? "" : (const char *)text.at;
}

/* A difference of either sign as a small number: 0, -1, 1, -2 become 0, 1, 2, 3. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

#endif
