// SPDX-License-Identifier: GPL-2.0
/* Builds a request as the spec has it, and then mostly spoils it: noise alone never gets far. */
#include "netlink_request.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

#define SITES_MAX 256
#define DEVICES 4 /* the first that a fresh kernel numbers */

/* A list of these ends with an empty one. */
struct field {
	uint16_t type;
	enum shape {
		DEVICE,
		INTERVAL,
		ONCE,
		NUMBER32,
		NUMBER64,
		QUALITY,
		FLAG,
		TEXT,
		BYTES,
		NEST
	} shape;
	bool required;
	const struct field *nested;
};

#define FIELD(name, ...)                        \
	{                                       \
		RDMASCOPE_A_##name, __VA_ARGS__ \
	}

static const struct field counter[] = {
	FIELD(COUNTER_NAME, TEXT),
	FIELD(COUNTER_TOTAL, NUMBER64),
	FIELD(COUNTER_RATE, NUMBER64),
	FIELD(COUNTER_QUALITY, QUALITY),
	{},
};

static const struct field port[] = {
	FIELD(PORT_DEVICE, TEXT),
	FIELD(PORT_PORT, NUMBER32),
	FIELD(PORT_SAMPLES, NUMBER64),
	FIELD(PORT_COUNTER, NEST, .nested = counter),
	FIELD(PORT_GAUGE, NEST, .nested = counter),
	{},
};

static const struct field registrations[] = {
	FIELD(REGISTRATIONS_TOTAL, NUMBER64),
	FIELD(REGISTRATIONS_QUALITY, QUALITY),
	FIELD(REGISTRATIONS_BY_MEMORY, BYTES),
	{},
};

static const struct field job[] = {
	FIELD(JOB_JOB, TEXT),
	FIELD(JOB_ACTIVE, FLAG),
	FIELD(JOB_REGISTRATIONS, NEST, .nested = registrations),
	FIELD(JOB_COUNTER, NEST, .nested = counter),
	{},
};

static const struct field finding[] = {
	FIELD(FINDING_ID, NUMBER64),
	FIELD(FINDING_DRAIN, FLAG),
	FIELD(FINDING_SUMMARY, TEXT),
	FIELD(FINDING_EVIDENCE, TEXT),
	{},
};

static const struct operation {
	uint8_t command;
	uint16_t flags;
	struct field fields[5];
} operations[] = {
	{ RDMASCOPE_CMD_STATUS_GET },
	{ RDMASCOPE_CMD_DEVICE_GET, NLM_F_DUMP },
	{ RDMASCOPE_CMD_OWNER_GET, NLM_F_DUMP },
	{ RDMASCOPE_CMD_RESOURCE_GET, NLM_F_DUMP },
	{ RDMASCOPE_CMD_STATS_GET, NLM_F_DUMP },
	{ RDMASCOPE_CMD_NAMES_GET,
	  .fields = { FIELD(SAMPLER_DEVICE, DEVICE, true), FIELD(SAMPLER_PORT, NUMBER32, true) } },
	{ RDMASCOPE_CMD_SAMPLER_SET,
	  .fields = { FIELD(SAMPLER_DEVICE, DEVICE, true),
		      FIELD(SAMPLER_INTERVAL_US, INTERVAL, true), FIELD(SAMPLER_READS, BYTES) } },
	{ RDMASCOPE_CMD_CONGESTION_REQUEST,
	  .fields = { FIELD(SAMPLER_DEVICE, DEVICE, true), FIELD(SAMPLER_ONCE, ONCE, true),
		      FIELD(SAMPLER_CONGESTION_KEY, NUMBER64) } },
	{ RDMASCOPE_CMD_STATS_SET,
	  .fields = { FIELD(STATS_ID, NUMBER32, true), FIELD(STATS_PORT, NEST, .nested = port),
		      FIELD(STATS_JOB, NEST, .nested = job),
		      FIELD(STATS_FINDING, NEST, .nested = finding) } },
};

/* A request in the making, and where its attributes begin. */
struct draft {
	struct request *request;
	size_t size;
	struct nlattr *sites[SITES_MAX];
	size_t site_count;
};

uint32_t choose(uint32_t limit)
{
	return (uint32_t)mrand48() % limit;
}

static uint32_t choose_number(void)
{
	static const uint32_t edges[] = {
		0,
		1,
		2,
		3,
		1U << RDMASCOPE_READ_CONGESTION_SETTINGS,
		3U << RDMASCOPE_READ_CONGESTION_SETTINGS,
		UINT8_MAX,
		RDMASCOPE_MIN_INTERVAL_US - 1,
		RDMASCOPE_MIN_INTERVAL_US,
		UINT16_MAX,
		INT32_MAX,
		UINT32_MAX,
	};

	return choose(16) ? edges[choose(ARRAY_SIZE(edges))] : (uint32_t)mrand48();
}

/* Now and then a size that takes a row to around its limit. */
static size_t choose_size(void)
{
	return choose(32) ? choose(10) : RDMASCOPE_ROW_SIZE - choose(128);
}

static uint8_t *end_of(const struct draft *draft)
{
	return draft->request->attributes + draft->size;
}

static void put_random(struct draft *draft, size_t size)
{
	for (size_t i = 0; i < size; i++)
		draft->request->attributes[draft->size++] = mrand48();
}

static void put_number(struct draft *draft, uint32_t value)
{
	memcpy(end_of(draft), &value, sizeof(value));
	draft->size += sizeof(value);
}

static void put_fields(struct draft *draft, const struct field *fields);

static void put_value(struct draft *draft, const struct field *field)
{
	/* Once past the limit only small values follow, for which the buffer has room. */
	size_t size = draft->size < RDMASCOPE_ROW_SIZE / 2 ? choose_size() : 0;
	uint32_t number;

	switch (field->shape) {
	case DEVICE:
		put_number(draft, choose(8) ? choose(DEVICES) : choose_number());
		break;
	case INTERVAL:
		/* Often the shortest, or a sampler is replaced before its second tick. */
		number = choose_number();
		put_number(draft,
			   number > 1 && number <= UINT8_MAX ? RDMASCOPE_MIN_INTERVAL_US : number);
		break;
	case ONCE:
		number = choose_number();
		put_number(draft,
			   number <= 3 ? number << RDMASCOPE_READ_CONGESTION_SETTINGS : number);
		break;
	case NUMBER32:
		put_number(draft, choose_number());
		break;
	case NUMBER64:
		put_random(draft, sizeof(uint64_t));
		break;
	case QUALITY:
		put_number(draft, choose(RDMASCOPE_QUALITY_ESTIMATED + 1));
		break;
	case FLAG:
		break;
	case TEXT:
		put_random(draft, size);
		draft->request->attributes[draft->size++] = '\0';
		break;
	case BYTES:
		put_random(draft, size);
		break;
	case NEST:
		put_fields(draft, field->nested);
	}
}

/* The last attribute goes without padding, which the kernel allows and libraries never do. */
static void put_fields(struct draft *draft, const struct field *fields)
{
	for (const struct field *field = fields; field->type; field++) {
		for (uint32_t count = field->required ? 1 : choose(3); count; count--) {
			struct nlattr *attribute;

			draft->size = NLA_ALIGN(draft->size);
			attribute = (struct nlattr *)end_of(draft);
			draft->size += NLA_HDRLEN;
			put_value(draft, field);
			attribute->nla_type = field->type | (field->nested ? NLA_F_NESTED : 0);
			attribute->nla_len = end_of(draft) - (uint8_t *)attribute;
			if (draft->site_count < SITES_MAX)
				draft->sites[draft->site_count++] = attribute;
		}
	}
}

static void spoil_attribute(struct nlattr *attribute)
{
	switch (choose(4)) {
	case 0:
		attribute->nla_len += choose(17) - 8;
		break;
	case 1:
		attribute->nla_len = choose_number();
		break;
	case 2:
		attribute->nla_type = choose(2) ? choose(20) : choose_number();
		break;
	default:
		attribute->nla_type ^= choose(2) ? NLA_F_NESTED : NLA_F_NET_BYTEORDER;
	}
}

static void spoil(struct draft *draft)
{
	struct request *request = draft->request;

	switch (choose(10)) {
	case 0:
		request->generic.cmd = choose(RDMASCOPE_CMD_MAX + 3);
		break;
	case 1:
		request->header.nlmsg_flags ^= choose(2) ? NLM_F_DUMP : 1U << choose(16);
		break;
	case 2:
		request->generic.version = choose_number();
		request->generic.reserved = choose(2);
		break;
	case 3:
		draft->size = choose(draft->size + 1);
		break;
	case 4:
		put_random(draft, choose(64));
		break;
	case 5:
		request->attributes[choose(draft->size + 1)] ^= 1U << choose(8);
		break;
	default:
		if (draft->site_count)
			spoil_attribute(draft->sites[choose(draft->site_count)]);
	}
}

bool request_invent(struct request *request, uint16_t family)
{
	const struct operation *operation = &operations[choose(ARRAY_SIZE(operations))];
	struct draft draft = { request };
	uint32_t flaws = choose(4);

	*request = (struct request){
		.header = { .nlmsg_type = family, .nlmsg_flags = operation->flags },
		.generic = { operation->command, RDMASCOPE_FAMILY_VERSION },
	};
	put_fields(&draft, operation->fields);
	for (uint32_t i = 0; i < flaws; i++)
		spoil(&draft);

	/* With these the kernel always answers, even if the generic header is cut short. */
	request->header.nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	request->header.nlmsg_len = flaws && !choose(64) ? NLMSG_LENGTH(choose(GENL_HDRLEN)) :
							   NLMSG_LENGTH(GENL_HDRLEN + draft.size);
	return !flaws;
}
