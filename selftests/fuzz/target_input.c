// SPDX-License-Identifier: GPL-2.0
/* What people, tenants and other nodes write. */
#include <assert.h>
#include <string.h>

#include "cli/moment.h"
#include "config.h"
#include "export/trace_format.h"
#include "export/view.h"
#include "history/read.h"
#include "model/job_name.h"
#include "probe/address.h"
#include "probe/calibration.h"
#include "probe/card.h"
#include "target.h"

#define SOME_TIME_US (INT64_C(1800000000) * US_PER_SEC)

static void parse_config(struct fuzz_input input)
{
	config_init();
	config_load(as_file("conf", input), true);
	config_excludes("mlx5_0");
}

static void show(const struct view *view, const struct model *model, const struct viewer *viewer)
{
	struct query *query = query_new(view, model, viewer);
	struct printbuf *out = must(printbuf_new());

	query->follow = false;
	while (view->produce(query, out) == VIEW_MORE)
		printbuf_reset(out);
	printbuf_free(out);
	query_free(query);
}

/* What the reader lets through must be safe for the model, the rules and the views too. */
static void parse_recording(struct fuzz_input input)
{
	static const struct view *const views[] = { &status_view,  &ports_view,	 &jobs_view,
						    &mrs_view,	   &qps_view,	 &events_view,
						    &gpus_view,	   &topo_view,	 &why_view,
						    &atomics_view, &metrics_view };
	CLEANUP(fclosep) FILE *file = must(fmemopen(input.bytes, input.size, "r"));
	struct model model = {};

	recording_read(&(struct reader){ &model, true, .input.file = "input" }, file);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		show(views[i], &model, ROOT_VIEWER);
		show(views[i], &model, &(struct viewer){ .uid = 1000 });
	}
	model_free(&model);
}

static void parse_trace_report(struct fuzz_input input)
{
	struct trace_report report;

	free(trace_report_decode(input.bytes, input.size, &report));
}

static void parse_cgroup(struct fuzz_input input)
{
	CLEANUP(freep) char *cgroup = format("/%s", input.bytes);
	size_t root_length;

	free(job_name_from_cgroup(cgroup, &root_length));
	assert(root_length <= strlen(cgroup));
}

static void parse_pod_directory(struct fuzz_input input)
{
	struct pod_record pod;

	assert(!pod_from_log_directory(input.bytes, &pod) || pod_is_well_named(&pod));
}

static void parse_text(struct fuzz_input input)
{
	CLEANUP(freep) char *shown = printable(input.bytes, false);
	CLEANUP(freep) char *again = printable(shown, false);

	assert(!strpbrk(shown, "\n\r\033\177") && !strcmp(shown, again));
}

static void parse_time(struct fuzz_input input)
{
	parse_moment(input.bytes, SOME_TIME_US, 0);
	parse_span(input.bytes);
}

static void parse_address(struct fuzz_input input)
{
	address_is_valid(input.bytes);
}

static void parse_card(struct fuzz_input input)
{
	struct card card = {};
	size_t received = MIN(input.size, sizeof(card));

	memcpy(&card, input.bytes, received);
	if (card_is_ours(&card, received) && !card_is_other_version(&card, received) &&
	    card_is_valid(&card))
		assert(refusal_text(card.refusal) || !card.refusal);
}

static void parse_calibration(struct fuzz_input input)
{
	struct calibration calibration;

	calibration_load(as_file("calibration", input), &calibration);
}

const struct fuzz_target input_targets[] = {
	{ "config", parse_config,
	  "[sample]\ninterval_ms = 250 # x\r\n[devices]\nexclude = 'a*', b\n"
	  "[congestion]\nkey = 0x1f\n[probe]\npeers = [::1]:5\n" },
	{ "recording", parse_recording, "{\"format\":\"rdmascope\",\"version\":1}\n" },
	{ "trace_report", parse_trace_report,
	  "{\"id\":1,\"finished\":true,\"operations\":{\"write\":"
	  "{\"requests\":2,\"bytes\":3,\"latency\":[0,1]}}}" },
	{ "cgroup", parse_cgroup,
	  "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-"
	  "pod12345678_1234_1234_1234_123456789abc.slice/slurmstepd.scope/job_7" },
	{ "pod_directory", parse_pod_directory, "ml_train-0_12345678-1234-1234-1234-123456789abc" },
	{ "text", parse_text, "caf\xc3\xa9 \033[1m\xe2\x80\x8b" },
	{ "time", parse_time, "Mon 2027-01-04 02:14:05.5 +01:00" },
	{ "time_span", parse_time, "1h 30min ago" },
	{ "address", parse_address, "[2001:db8::1]:18517" },
	{ "card", parse_card, "rdmascope\001\0011111111111111111111111111111111111111111111111" },
	{ "calibration", parse_calibration, "{\"version\":1,\"one_word_rate\":2e6}" },
	{},
};
