// SPDX-License-Identifier: GPL-2.0
/* Reads hardware counters and management attributes. The only method it knows is GET. */
#include <linux/slab.h>
#include <rdma/ib_pma.h>

#include "reader.h"

#define RS_COUNTERS_MAX		256
#define RS_RETRY_NS		(60 * NSEC_PER_SEC)
#define RS_READING_OVERHEAD	48	/* a reading's attributes, apart from its payload */

/* Offsets into struct ib_mad's data. */
#define RS_MAD_ATTRIBUTE	40
#define RS_CC_KEY		0
#define RS_CC_LOG		8

/* From annex A10 of the InfiniBand specification. */
#define RS_CC_CLASS_VERSION	2
#define RS_CC_ATTR_LOG		cpu_to_be16(0x13)
#define RS_CC_ATTR_CA_SETTING	cpu_to_be16(0x16)
#define RS_MAD_STATUS_CODE	0x1c	/* not 0 if the agent lacks the class or attribute */

struct rs_reading {
	enum rdmascope_read read;
	int size;		/* of the payload, or a negative errno */
	int attribute;
	const void *payload;
	u64 time_ns;
	bool partial;
};

/*
 * The core serialises its own readers with a mutex that modules cannot reach.
 * These drivers write only to the caller's buffer. irdma, hfi1 and bnxt_re
 * update shared state, which a second reader could corrupt for everyone.
 */
static bool rs_driver_is_reentrant(const struct ib_device *ibdev)
{
	return ibdev->ops.driver_id == RDMA_DRIVER_MLX5 ||
	       ibdev->ops.driver_id == RDMA_DRIVER_EFA ||
	       ibdev->ops.driver_id == RDMA_DRIVER_RXE;
}

/* Optional counters come last. Only the core knows which of them are switched on. */
static int rs_counter_count(const struct rdma_hw_stats *stats)
{
	int limit = stats ? min(stats->num_counters, RS_COUNTERS_MAX) : 0;
	int count = 0;

	while (count < limit && !rs_stat_is_optional(stats, count))
		count++;
	return count;
}

/*
 * What a bound QP counts is missing from the port's own counters, and only the
 * core can add it back. Refusing here keeps our values equal to the core's.
 */
static bool rs_port_has_bound_counters(const struct ib_device *ibdev, u32 port)
{
	const struct rdma_port_counter *counter = &ibdev->port_data[port].port_counter;
	const struct rdma_hw_stats *history = counter->hstats;

	return READ_ONCE(counter->num_counters) ||
	       (history && memchr_inv(history->value, 0, history->num_counters * sizeof(u64)));
}

static int rs_read_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port,
			 struct rs_reading *reading)
{
	int filled;
	u32 other;

	if (!stats)
		return -EOPNOTSUPP;
	if (port && rs_port_has_bound_counters(ibdev, port))
		return -EBUSY;

	/* To the device's own counters not even the core adds them back. */
	if (!port)
		rdma_for_each_port(ibdev, other)
			reading->partial |= rs_port_has_bound_counters(ibdev, other);

	/*
	 * Index 1 has mlx5 fill in all but its optional counters, and the others
	 * ignore it. With 0 it would read those too, whose objects an operator
	 * can free at any moment under the mutex that we do not hold.
	 */
	filled = ibdev->ops.get_hw_stats(ibdev, stats, port, 1);
	if (filled < 0)	/* these two would be taken for our own refusals */
		return filled == -EBUSY || filled == -EOPNOTSUPP ? -EIO : filled;

	reading->attribute = RDMASCOPE_A_READING_VALUES;
	reading->payload = stats->value;
	return min(filled, rs_counter_count(stats)) * sizeof(u64);
}

/* The class's own fields of the request are already in place. Sysfs takes no lock either. */
static int rs_mad_get(struct rs_reader *reader, u32 port, u8 class, u8 version, __be16 attribute)
{
	const int answered = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	struct ib_device *ibdev = reader->ibdev;
	size_t size = sizeof(reader->reply);
	u16 pkey_index = 0, status;
	int result;

	if (!ibdev->ops.process_mad)
		return -EOPNOTSUPP;

	reader->request.mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = class,
		.class_version = version,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attribute,
	};
	memset(&reader->reply, 0, sizeof(reader->reply));
	result = ibdev->ops.process_mad(ibdev, IB_MAD_IGNORE_MKEY, port, NULL, NULL,
					&reader->request, &reader->reply, &size, &pkey_index);
	if ((result & answered) != answered)
		return -EIO;

	status = be16_to_cpu(reader->reply.mad_hdr.status);
	if (status)
		return status & RS_MAD_STATUS_CODE ? -EOPNOTSUPP : -EREMOTEIO;
	return 0;
}

static int rs_pma_get(struct rs_reader *reader, u32 port, __be16 attribute)
{
	struct ib_pma_portcounters *request = (void *)&reader->request.data[RS_MAD_ATTRIBUTE];

	memset(&reader->request, 0, sizeof(reader->request));
	if (attribute != IB_PMA_CLASS_PORT_INFO)
		request->port_select = port;
	return rs_mad_get(reader, port, IB_MGMT_CLASS_PERF_MGMT, 1, attribute);
}

/* mlx5 answers any attribute that it lacks with PortCounters, so asking is no test. */
static int rs_read_extended(struct rs_reader *reader, u32 port)
{
	const struct ib_class_port_info *info = (void *)&reader->reply.data[RS_MAD_ATTRIBUTE];
	int *size = &reader->ports[port].extended_size;
	int err;

	if (*size < 0) {
		err = rs_pma_get(reader, port, IB_PMA_CLASS_PORT_INFO);
		if (err)
			return err;

		*size = 0;
		if (info->capability_mask & IB_PMA_CLASS_CAP_EXT_WIDTH)
			*size = sizeof(struct ib_pma_portcounters_ext);
		else if (info->capability_mask & IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF)
			*size = offsetofend(struct ib_pma_portcounters_ext, port_rcv_packets);
	}
	return *size ? rs_pma_get(reader, port, IB_PMA_PORT_COUNTERS_EXT) ?: *size : -EOPNOTSUPP;
}

/* Only what follows the key is ever passed on. */
static int rs_read_congestion(struct rs_reader *reader, u32 port, u64 key,
			      struct rs_reading *reading)
{
	bool is_log = reading->read == RDMASCOPE_READ_CONGESTION_LOG;
	unsigned int offset = is_log ? RS_CC_LOG : RS_MAD_ATTRIBUTE;
	enum rdma_driver_id driver = reader->ibdev->ops.driver_id;
	__be64 wire_key = cpu_to_be64(key);
	int err;

	/* These two hand the class to their firmware. Other agents expect a real packet. */
	if ((driver != RDMA_DRIVER_MLX5 && driver != RDMA_DRIVER_MLX4) ||
	    !rdma_protocol_ib(reader->ibdev, port))
		return -EOPNOTSUPP;

	memset(&reader->request, 0, sizeof(reader->request));
	memcpy(&reader->request.data[RS_CC_KEY], &wire_key, sizeof(wire_key));
	err = rs_mad_get(reader, port, IB_MGMT_CLASS_CONG_MGMT, RS_CC_CLASS_VERSION,
			 is_log ? RS_CC_ATTR_LOG : RS_CC_ATTR_CA_SETTING);
	reading->payload = &reader->reply.data[offset];
	return err ?: (int)(sizeof(reader->reply.data) - offset);
}

static int rs_read(struct rs_reader *reader, u32 port, u64 key, struct rs_reading *reading)
{
	switch (reading->read) {
	case RDMASCOPE_READ_HARDWARE:
		return rs_read_stats(reader->ibdev, reader->ports[port].stats, port, reading);
	case RDMASCOPE_READ_DEVICE:
		return rs_read_stats(reader->ibdev, reader->device_stats, 0, reading);
	case RDMASCOPE_READ_PMA_EXTENDED:
		return rs_read_extended(reader, port);
	case RDMASCOPE_READ_PMA:
		return rs_pma_get(reader, port, IB_PMA_PORT_COUNTERS) ?:
		       (int)sizeof(struct ib_pma_portcounters);
	default:
		return rs_read_congestion(reader, port, key, reading);
	}
}

static int rs_reading_put(struct sk_buff *skb, const void *object)
{
	const struct rs_reading *reading = object;

	return rs_put_u32(skb, RDMASCOPE_A_READING_READ, reading->read) ||
	       rs_put_u64(skb, RDMASCOPE_A_READING_TIME_NS, reading->time_ns) ||
	       (reading->partial && nla_put_flag(skb, RDMASCOPE_A_READING_PARTIAL)) ||
	       (reading->size < 0 ?
		rs_put_u32(skb, RDMASCOPE_A_READING_ERRNO, -reading->size) :
		nla_put(skb, reading->attribute, reading->size, reading->payload));
}

void rs_reader_read(struct rs_reader *reader, struct sk_buff *skb, u32 port,
		    enum rdmascope_read read, u64 congestion_key)
{
	typeof(&reader->ports->reads[0]) history = &reader->ports[port].reads[read];
	struct rs_reading reading = {
		.read = read,
		.attribute = RDMASCOPE_A_READING_MAD,
		.payload = &reader->reply.data[RS_MAD_ATTRIBUTE],
	};
	bool failed;

	if (history->retry_ns && ktime_get_ns() < history->retry_ns)
		return;

	reading.size = rs_read(reader, port, congestion_key, &reading);
	reading.time_ns = ktime_get_ns();
	rs_put_nest(skb, RDMASCOPE_A_SAMPLE_READING, rs_reading_put, &reading);

	/* Each failure of a restricted mlx5 function writes a line to the kernel's log. */
	failed = reading.size < 0 && reading.size != -EOPNOTSUPP && reading.size != -EBUSY &&
		 !(BIT(read) & RS_CONGESTION_READS);
	history->retry_ns = failed && history->failed ? reading.time_ns + RS_RETRY_NS : 0;
	history->failed = failed;
}

int rs_reader_put_names(const struct rs_reader *reader, struct sk_buff *skb, u32 port)
{
	const struct rdma_hw_stats *stats = reader->device_stats;
	int i, count;

	if (port)
		stats = rdma_is_port_valid(reader->ibdev, port) ? reader->ports[port].stats : NULL;
	if (!stats)
		return -ENOENT;

	count = rs_counter_count(stats);
	for (i = 0; i < count; i++)
		if (nla_put_string(skb, RDMASCOPE_A_SAMPLER_NAME, rs_stat_name(stats, i) ?: ""))
			return -EMSGSIZE;
	return 0;
}

int rs_reader_init(struct rs_reader *reader, struct ib_device *ibdev)
{
	bool direct = rs_driver_is_reentrant(ibdev) && ibdev->ops.get_hw_stats;
	int most_counters = 0;
	u32 port;

	reader->ibdev = ibdev;
	reader->ports = kvcalloc(rdma_end_port(ibdev) + 1, sizeof(*reader->ports), GFP_KERNEL);
	if (!reader->ports)
		return -ENOMEM;

	if (direct && ibdev->ops.alloc_hw_device_stats)
		reader->device_stats = ibdev->ops.alloc_hw_device_stats(ibdev);
	rdma_for_each_port(ibdev, port) {
		if (direct && ibdev->ops.alloc_hw_port_stats)
			reader->ports[port].stats = ibdev->ops.alloc_hw_port_stats(ibdev, port);
		reader->ports[port].extended_size = -1;
		most_counters = max(most_counters, rs_counter_count(reader->ports[port].stats));
	}

	reader->size = (most_counters + rs_counter_count(reader->device_stats)) * sizeof(u64) +
		       sizeof(struct ib_pma_portcounters) + sizeof(struct ib_pma_portcounters_ext) +
		       2 * sizeof(reader->reply.data) +
		       __RDMASCOPE_READ_COUNT * RS_READING_OVERHEAD;
	return 0;
}

void rs_reader_destroy(struct rs_reader *reader)
{
	u32 port;

	if (!reader->ports)
		return;

	rdma_free_hw_stats_struct(reader->device_stats);
	rdma_for_each_port(reader->ibdev, port)
		rdma_free_hw_stats_struct(reader->ports[port].stats);
	kvfree(reader->ports);
}
