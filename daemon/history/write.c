// SPDX-License-Identifier: GPL-2.0
/* Turns records into lines. */
#include "history/write.h"

#include <string.h>

#include "model/verbs.h"

/* Readings this close together share one time, which moves a rate by a ten-thousandth at most. */
#define BATCH_SPAN_NS (100 * NS_PER_US)

static void print_line(const struct writer *writer, json_object *object)
{
	json_print(writer->out, object);
	print_text(writer->out, "\n");
}

void write_header(const struct writer *writer, const char *host)
{
	struct header header = { .format = RECORDING_FORMAT,
				 .version = RECORDING_VERSION,
				 .host = host,
				 .start_ns = wall_clock_ns(writer->origin_ns),
				 .live = true,
				 .sysfs_copy = writer->model->tree_only };
	json_object *object = must(json_object_new_object());

	fields_write(&(struct times){}, header_fields, &header, object);
	print_line(writer, object);
}

void write_line(const struct writer *writer, const struct line_type *type, struct line *line)
{
	const struct record *record = &line->record;
	const struct device *device = device_find(writer->model, record->device);
	uint64_t now_ns = MAX(writer->model->now_ns, record->time_ns);
	struct times times = { writer->origin_ns, now_ns, record->time_ns ?: now_ns };
	json_object *object = must(json_object_new_object());
	struct field fields[LINE_TABLE_SIZE];

	line->device = line->device ?: device ? device->identity.name : "";
	line->has_index = line->has_port = true;

	json_put(object, "t", json_moment(&times, now_ns));
	json_put_text(object, "type", type->name);
	if (times.at_ns != now_ns)
		json_put(object, "at", json_moment(&times, times.at_ns));
	line_fields(type, fields);
	fields_write(&times, fields, line, object);
	print_line(writer, object);
}

void write_gap(const struct writer *writer, uint64_t lines)
{
	write_line(writer, line_type_named("gap"), &(struct line){ .record.lost = lines });
}

static bool joins(const struct reading *first, const struct reading *reading)
{
	return reading->group == first->group && reading->member == first->member &&
	       reading->partial == first->partial &&
	       reading->time_ns - first->time_ns <= BATCH_SPAN_NS;
}

static void write_sample(const struct writer *writer, const struct line_type *type,
			 struct line *line)
{
	const struct sample_record *sample = &line->record.sample;
	struct batch *batch = NULL;

	for (const struct reading *reading = sample->readings;
	     reading < sample->readings + sample->count; reading++) {
		if (!batch || !joins(&batch->common, reading)) {
			batch = APPEND(line->batches, line->batch_count);
			*batch = (struct batch){ *reading, { reading } };
		}
		batch->values.count++;
	}
	if (batch)
		write_line(writer, type, line);
	free(line->batches);
}

static void pack_baseline(const struct histogram *baseline, struct probed_operation *probed)
{
	size_t last = histogram_bucket_of(baseline->max_ns);

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		if (baseline->buckets[i])
			*APPEND(probed->baseline, probed->bucket_count) =
				(struct bucket){ i == last ? baseline->max_ns :
							     histogram_bucket_start(i),
						 baseline->buckets[i] };
}

static void write_probe(const struct writer *writer, const struct line_type *type,
			struct line *line)
{
	const struct probe_record *visit = &line->record.probe;

	for (size_t i = 0; i < visit->count; i++) {
		struct probed_operation *probed = &line->probed[visit->samples[i].operation];

		*APPEND(probed->latencies_ns, probed->count) = visit->samples[i].latency_ns;
	}
	line->has_baseline = visit->baselines;
	for (size_t i = 0; visit->baselines && i < PROBE_OPERATIONS; i++)
		pack_baseline(&visit->baselines[i], &line->probed[i]);

	write_line(writer, type, line);
	for (size_t i = 0; i < PROBE_OPERATIONS; i++) {
		free(line->probed[i].latencies_ns);
		free(line->probed[i].baseline);
	}
}

static void pack_resource(const struct model *model, struct line *line)
{
	const struct resource_record *resource = &line->record.resource;
	const struct origin *origin = resource->origin;
	const struct pci_function *gpu =
		origin && origin->window ? topology_gpu_at(model, origin->window) : NULL;

	line->has_origin = origin;
	if (origin)
		line->origin = *origin;
	if (gpu)
		memcpy(line->origin.gpu_address, gpu->address, sizeof(gpu->address));

	line->has_evidence = resource->evidence;
	if (resource->evidence)
		line->evidence = *resource->evidence;
	line->has_traffic = resource->traffic;
	if (resource->traffic)
		memcpy(line->traffic, resource->traffic, sizeof(line->traffic));
	line_note_psns(line);
}

static void pack(struct line *line)
{
	const struct record *record = &line->record;
	const struct device_record *identity = &record->identity;

	switch (record->type) {
	case RECORD_DEVICE:
		line->device = identity->name;
		snprintf(line->driver, sizeof(line->driver), "%s",
			 driver_id_name(identity->driver_id) ?: "");
		break;
	case RECORD_DCQCN:
		line->groups[GROUP_HARDWARE] =
			(struct values){ record->sample.readings, record->sample.count };
		break;
	case RECORD_COUNTER_SET:
		line->groups[GROUP_HARDWARE] =
			(struct values){ record->counter_set.readings, record->counter_set.count };
		break;
	case RECORD_TOPOLOGY:
		line->topology = *record->topology;
		break;
	case RECORD_CALIBRATION:
		line->calibration = *record->calibration;
		break;
	case RECORD_PSN:
		line->has_remote_qpn = true;
		break;
	case RECORD_CLAIMS_END:
		line->next_round_in_ns = excess(record->next_round_ns, record->time_ns);
		break;
	default:
		break;
	}
}

static bool is_ignored(const struct model *model, const struct line_type *type,
		       const struct record *record)
{
	const struct device *device = device_find(model, record->device);

	if (!is_about_device(type) || record->type == RECORD_DEVICE)
		return false;
	return !device || device->gone_ns || lacks_port(type, device, record);
}

void write_record(const struct writer *writer, const struct record *record)
{
	const struct line_type *type = line_type_of(record);
	struct line line;

	if (!type || is_ignored(writer->model, type, record))
		return;

	memset(&line, 0, sizeof(line));
	line.record = *record;
	if (type->subject == ABOUT_RESOURCE)
		pack_resource(writer->model, &line);
	pack(&line);

	if (record->type == RECORD_SAMPLE)
		write_sample(writer, type, &line);
	else if (record->type == RECORD_PROBE)
		write_probe(writer, type, &line);
	else
		write_line(writer, type, &line);
}
