// SPDX-License-Identifier: GPL-2.0
/* The fields of the lines about devices, ports and the probe. */
#include "history/line.h"
#include "model/verbs.h"

#define BATCHES_MAX 4096
#define LATENCIES_MAX 65536

const struct field device_fields[] = {
	{ "driver", FIELD_CHARS, OF_LINE(driver) },
	{ "bound_driver", FIELD_CHARS, OF_RECORD(identity.bound_driver) },
	{ "function", FIELD_CHARS, OF_RECORD(identity.function) },
	{ "physical_function", FIELD_CHARS, OF_RECORD(identity.physical_function) },
	{ "virtual", FIELD_BOOL, OF_RECORD(identity.is_virtual) },
	{ "first_port", FIELD_NUMBER, OF_RECORD(identity.first_port), .initial = 1 },
	{ "last_port", FIELD_NUMBER, OF_RECORD(identity.last_port), .initial = 1 },
	{ "netns", FIELD_NUMBER, OF_RECORD(identity.netns) },
	{ "has_device_counters", FIELD_BOOL, OF_RECORD(identity.has_device_counters) },
	{},
};

const struct field port_fields[] = {
	{ "state", FIELD_CHARS, OF_RECORD(state.state), .initial_text = "ACTIVE" },
	{ "link_layer", FIELD_CHARS, OF_RECORD(state.link_layer) },
	{ "rate_bps", FIELD_NUMBER, OF_RECORD(state.rate_bps) },
	{ "lid", FIELD_NUMBER, OF_RECORD(state.lid) },
	{ "netdev", FIELD_CHARS, OF_RECORD(state.netdev) },
	{ "gids", FIELD_LIST, LIST_OF(struct line, record.state.gids, record.state.gid_count),
	  ELEMENT(struct gid, FIELD_GID), .max = PORT_GIDS_MAX },
	{},
};

NAMES(group_name, [GROUP_HARDWARE] = "hw_counters", [GROUP_PMA] = "counters",
      [GROUP_PACKETS] = "packets", [GROUP_DEVICE] = "device_counters", [GROUP_ETHTOOL] = "ethtool",
      [GROUP_PCI] = "pci")
NAMES(source_name, [SOURCE_MODULE] = "module", [SOURCE_RDMA_NETLINK] = "rdma_netlink",
      [SOURCE_SYSFS] = "sysfs")

static const struct field batch_fields[] = {
	{ "group", FIELD_NAME, MEMBER(struct batch, common.group), .name_of = group_name,
	  .required = true },
	{ "at", FIELD_MOMENT, MEMBER(struct batch, common.time_ns), .initially_now = true },
	{ "member", FIELD_NUMBER, MEMBER(struct batch, common.member) },
	{ "partial", FIELD_BOOL, MEMBER(struct batch, common.partial) },
	{ "values", FIELD_VALUES, MEMBER(struct batch, values), .required = true },
	{},
};

const struct field sample_fields[] = {
	{ "hw_counters", FIELD_VALUES, OF_LINE(groups[GROUP_HARDWARE]) },
	{ "counters", FIELD_VALUES, OF_LINE(groups[GROUP_PMA]) },
	{ "ethtool", FIELD_VALUES, OF_LINE(groups[GROUP_ETHTOOL]) },
	{ "device_counters", FIELD_VALUES, OF_LINE(groups[GROUP_DEVICE]) },
	{ "pci", FIELD_VALUES, OF_LINE(groups[GROUP_PCI]) },
	{ "packets", FIELD_VALUES, OF_LINE(groups[GROUP_PACKETS]) },
	{ "interval", FIELD_SCALED, OF_RECORD(sample.interval_ns), IN_SECONDS,
	  .initial = NS_PER_SEC },
	{ "source", FIELD_NAME, OF_RECORD(sample.source), .name_of = source_name,
	  .initial = SOURCE_MODULE },
	{ "skipped", FIELD_NUMBER, OF_RECORD(sample.skipped) },
	{ "epoch", FIELD_NUMBER, OF_RECORD(sample.epoch) },
	{ "readings", FIELD_LIST, LIST_OF(struct line, batches, batch_count),
	  ELEMENT(struct batch, FIELD_OBJECT, .fields = batch_fields), .max = BATCHES_MAX },
	{},
};

NAMES(part_key, [PART_HARDWARE] = "hw_counters", [PART_DEVICE] = "device_counters",
      [PART_PMA_EXTENDED] = "counters_extended", [PART_PMA] = "counters",
      [PART_CONGESTION_SETTINGS] = "congestion_settings", [PART_CONGESTION_LOG] = "congestion_log",
      [PART_ETHTOOL] = "ethtool", [PART_DCQCN] = "dcqcn", [PART_BINDING] = "binding")

const struct field read_error_fields[] = {
	{ "part", FIELD_NAME, OF_RECORD(read.part), .name_of = part_key, .required = true },
	{ "error", FIELD_NAME, OF_RECORD(read.error), AN_ERRNO },
	{},
};

const struct field port_async_fields[] = {
	{ "event", FIELD_NAME, OF_RECORD(async.code), .name_of = async_event_name, .max = UINT8_MAX,
	  .unknown = UINT8_MAX, .required = true },
	{},
};

const struct field dcqcn_fields[] = {
	{ "settings", FIELD_VALUES, OF_LINE(groups[GROUP_HARDWARE]) },
	{},
};

static const struct field level_fields[] = {
	{ "ccti_timer", FIELD_NUMBER, MEMBER(struct service_level, ccti_timer) },
	{ "ccti_increase", FIELD_NUMBER, MEMBER(struct service_level, ccti_increase) },
	{ "trigger_threshold", FIELD_NUMBER, MEMBER(struct service_level, trigger_threshold) },
	{ "ccti_min", FIELD_NUMBER, MEMBER(struct service_level, ccti_min) },
	{},
};

const struct field congestion_fields[] = {
	{ "per_service_level", FIELD_BOOL, OF_RECORD(congestion.per_service_level) },
	{ "control_map", FIELD_NUMBER, OF_RECORD(congestion.control_map) },
	{ "levels", FIELD_ARRAY, OF_RECORD(congestion.levels),
	  ELEMENT(struct service_level, FIELD_OBJECT, .fields = level_fields) },
	{},
};

const struct field throttled_fields[] = {
	{ "qp", FIELD_NUMBER, OF_RECORD(throttled.qp), .required = true },
	{ "remote_qpn", FIELD_NUMBER, OF_RECORD(throttled.remote_qpn) },
	{ "remote_lid", FIELD_NUMBER, OF_RECORD(throttled.remote_lid) },
	{ "service_level", FIELD_NUMBER, OF_RECORD(throttled.service_level),
	  .max = SERVICE_LEVELS - 1 },
	{ "fresh", FIELD_BOOL, OF_RECORD(throttled.fresh), .initial = true },
	{ "time_certain", FIELD_BOOL, OF_RECORD(throttled.time_certain), .initial = true },
	{},
};

NAMES(path_name, [PROBE_LOCAL] = "local", [PROBE_PEER] = "peer")
NAMES(probe_state, [PROBE_OFF] = "off", [PROBE_RUNNING] = "running", [PROBE_WAITING] = "waiting",
      [PROBE_FAILING] = "failing", [PROBE_UNSUPPORTED] = "unsupported")

static const struct field bucket_fields[] = {
	{ "latency", FIELD_SCALED, MEMBER(struct bucket, latency_ns), IN_SECONDS,
	  .required = true },
	{ "count", FIELD_NUMBER, MEMBER(struct bucket, count), .required = true },
	{},
};

#define BUCKETS(operation)                                                                \
	LIST_OF(struct line, probed[operation].baseline, probed[operation].bucket_count), \
		ELEMENT(struct bucket, FIELD_OBJECT, .fields = bucket_fields),            \
		.max = LATENCIES_MAX
#define LATENCIES(operation)                                                           \
	LIST_OF(struct line, probed[operation].latencies_ns, probed[operation].count), \
		ELEMENT(uint64_t, FIELD_SCALED, IN_SECONDS), .max = LATENCIES_MAX

static const struct field baseline_fields[] = {
	{ "fetch_add", FIELD_LIST, BUCKETS(PROBE_FETCH_ADD) },
	{ "compare_swap", FIELD_LIST, BUCKETS(PROBE_COMPARE_SWAP) },
	{ "read", FIELD_LIST, BUCKETS(PROBE_READ) },
	{},
};

const struct field probe_fields[] = {
	{ "path", FIELD_NAME, OF_RECORD(probe.path), .name_of = path_name },
	{ "state", FIELD_NAME, OF_RECORD(probe.state), .name_of = probe_state,
	  .initial = PROBE_RUNNING },
	{ "fetch_add", FIELD_LIST, LATENCIES(PROBE_FETCH_ADD) },
	{ "compare_swap", FIELD_LIST, LATENCIES(PROBE_COMPARE_SWAP) },
	{ "read", FIELD_LIST, LATENCIES(PROBE_READ) },
	{ "operations_per_s", FIELD_NUMBER, OF_RECORD(probe.operations_per_s), .initial = 10 },
	{ "peer", FIELD_STRING, OF_RECORD(probe.peer), .max = PROBLEM_SIZE - 1 },
	{ "problem", FIELD_STRING, OF_RECORD(probe.problem), .max = PROBLEM_SIZE - 1 },
	{ "baseline", FIELD_OBJECT, .fields = baseline_fields, GIVEN(struct line, has_baseline) },
	{},
};

const struct field calibration_fields[] = {
	{ "one_word_rate", FIELD_NUMBER, OF_LINE(calibration.one_word_rate) },
	{ "measured", FIELD_NUMBER, OF_LINE(calibration.measured_s),
	  .max = SECONDS_MAX_NS / NS_PER_SEC },
	{ "clients", FIELD_NUMBER, OF_LINE(calibration.clients) },
	{ "firmware", FIELD_CHARS, OF_LINE(calibration.firmware) },
	{ "problem", FIELD_CHARS, OF_LINE(calibration.problem) },
	{},
};
