// SPDX-License-Identifier: GPL-2.0
#include "source/mad.h"

#include <infiniband/mad.h>
#include <string.h>

#include "intern.h"

/* Where the entries of the two congestion attributes lie, as ibccquery reads them. */
#define SETTING_OFFSET 4
#define SETTING_SIZE 8
#define LOG_OFFSET 12
#define LOG_ENTRY_SIZE 16
#define LOG_TYPE_ADAPTER 2

/* PortCountersExtended has eight bytes of header, and then eight for each counter. */
#define EXTENDED_HEADER_SIZE 8

struct field {
	const char *name;
	enum MAD_FIELDS id;
	const char *interned; /* at its first use */
};

static struct field error_fields[] = {
	{ "symbol_error", IB_PC_ERR_SYM_F },
	{ "link_error_recovery", IB_PC_LINK_RECOVERS_F },
	{ "link_downed", IB_PC_LINK_DOWNED_F },
	{ "port_rcv_errors", IB_PC_ERR_RCV_F },
	{ "port_rcv_remote_physical_errors", IB_PC_ERR_PHYSRCV_F },
	{ "port_rcv_switch_relay_errors", IB_PC_ERR_SWITCH_REL_F },
	{ "port_xmit_discards", IB_PC_XMT_DISCARDS_F },
	{ "port_xmit_constraint_errors", IB_PC_ERR_XMTCONSTR_F },
	{ "port_rcv_constraint_errors", IB_PC_ERR_RCVCONSTR_F },
	{ "local_link_integrity_errors", IB_PC_ERR_LOCALINTEG_F },
	{ "excessive_buffer_overrun_errors", IB_PC_ERR_EXCESS_OVR_F },
	{ "VL15_dropped", IB_PC_VL15_DROPPED_F },
	{ "port_xmit_wait", IB_PC_XMT_WAIT_F },
};

static struct field narrow_fields[] = {
	{ "port_xmit_data", IB_PC_XMT_BYTES_F },
	{ "port_rcv_data", IB_PC_RCV_BYTES_F },
	{ "port_xmit_packets", IB_PC_XMT_PKTS_F },
	{ "port_rcv_packets", IB_PC_RCV_PKTS_F },
};

static struct field extended_fields[] = {
	{ "port_xmit_data", IB_PC_EXT_XMT_BYTES_F },
	{ "port_rcv_data", IB_PC_EXT_RCV_BYTES_F },
	{ "port_xmit_packets", IB_PC_EXT_XMT_PKTS_F },
	{ "port_rcv_packets", IB_PC_EXT_RCV_PKTS_F },
	{ "unicast_xmit_packets", IB_PC_EXT_XMT_UPKTS_F },
	{ "unicast_rcv_packets", IB_PC_EXT_RCV_UPKTS_F },
	{ "multicast_xmit_packets", IB_PC_EXT_XMT_MPKTS_F },
	{ "multicast_rcv_packets", IB_PC_EXT_RCV_MPKTS_F },
};

_Static_assert(ARRAY_SIZE(error_fields) + ARRAY_SIZE(narrow_fields) == PMA_READINGS_MAX,
	       "PortCounters is the larger attribute");

static size_t decode_fields(struct mad_payload *mad, struct field *fields, size_t count,
			    uint64_t time_ns, struct reading *readings)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = fields == extended_fields ?
					 mad_get_field64(mad->bytes, 0, fields[i].id) :
					 mad_get_field(mad->bytes, 0, fields[i].id);

		fields[i].interned = fields[i].interned ?: intern(fields[i].name);
		readings[i] = (struct reading){ fields[i].interned, value, GROUP_PMA,
						.time_ns = time_ns };
	}
	return count;
}

size_t mad_decode_counters(struct mad_payload *mad, enum part part, bool narrow, uint64_t time_ns,
			   struct reading readings[PMA_READINGS_MAX])
{
	size_t count;

	if (mad->size < EXTENDED_HEADER_SIZE)
		return 0;

	if (part == PART_PMA_EXTENDED) {
		count = (mad->size - EXTENDED_HEADER_SIZE) / sizeof(uint64_t);
		return decode_fields(mad, extended_fields, MIN(count, ARRAY_SIZE(extended_fields)),
				     time_ns, readings);
	}

	count = decode_fields(mad, error_fields, ARRAY_SIZE(error_fields), time_ns, readings);
	if (narrow)
		count += decode_fields(mad, narrow_fields, ARRAY_SIZE(narrow_fields), time_ns,
				       readings + count);
	return count;
}

#define FIELD(bytes, name) mad_get_field(bytes, 0, IB_CC_##name##_F)

void mad_decode_congestion_settings(struct mad_payload *mad, struct congestion_settings *settings)
{
	settings->per_service_level = FIELD(mad->bytes, CA_CONGESTION_SETTING_PORT_CONTROL) & 1;
	settings->control_map = FIELD(mad->bytes, CA_CONGESTION_SETTING_CONTROL_MAP);

	for (size_t level = 0; level < SERVICE_LEVELS; level++) {
		uint8_t *entry = mad->bytes + SETTING_OFFSET + level * SETTING_SIZE;

		settings->levels[level] = (struct service_level){
			.ccti_timer = FIELD(entry, CA_CONGESTION_ENTRY_CCTI_TIMER),
			.ccti_increase = FIELD(entry, CA_CONGESTION_ENTRY_CCTI_INCREASE),
			.trigger_threshold = FIELD(entry, CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD),
			.ccti_min = FIELD(entry, CA_CONGESTION_ENTRY_CCTI_MIN),
		};
	}
}

static int oldest_first(const void *first, const void *second)
{
	const struct congestion_entry *a = first, *b = second;

	return COMPARE(b->age_ns, a->age_ns);
}

size_t mad_decode_congestion_log(struct mad_payload *mad,
				 struct congestion_entry entries[CONGESTION_LOG_ENTRIES])
{
	static const uint8_t unused[LOG_ENTRY_SIZE];
	uint32_t now = FIELD(mad->bytes, CONGESTION_LOG_CA_CURRENT_TIMESTAMP);
	size_t count = 0;

	if (FIELD(mad->bytes, CONGESTION_LOG_LOGTYPE) != LOG_TYPE_ADAPTER)
		return 0;

	for (size_t i = 0; i < CONGESTION_LOG_ENTRIES; i++) {
		uint8_t *entry = mad->bytes + LOG_OFFSET + i * LOG_ENTRY_SIZE;
		uint32_t timestamp = FIELD(entry, CONGESTION_LOG_ENTRY_CA_TIMESTAMP_CN_ENTRY);

		if (!memcmp(entry, unused, sizeof(unused)))
			continue;

		entries[count++] = (struct congestion_entry){
			.throttled.qp = FIELD(entry, CONGESTION_LOG_ENTRY_CA_LOCAL_QP_CN_ENTRY),
			.throttled.remote_qpn =
				FIELD(entry, CONGESTION_LOG_ENTRY_CA_REMOTE_QP_NUMBER_CN_ENTRY),
			.throttled.remote_lid =
				FIELD(entry, CONGESTION_LOG_ENTRY_CA_REMOTE_LID_CN_ENTRY),
			.throttled.service_level =
				FIELD(entry, CONGESTION_LOG_ENTRY_CA_SL_CN_ENTRY),
			.timestamp = timestamp,
			.age_ns = (uint32_t)(now - timestamp) * CONGESTION_TICK_NS,
		};
	}
	qsort(entries, count, sizeof(*entries), oldest_first);
	return count;
}
