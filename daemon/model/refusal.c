// SPDX-License-Identifier: GPL-2.0
#include "model/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "model/model.h"

#define CAUSE(name) (1U << REFUSAL_##name)
#define GPU_CAUSES (CAUSE(BAR1_FULL) | CAUSE(NO_PEER_CLIENT) | CAUSE(GPU_REFUSED))

/* NVIDIA's driver keeps this much back: CLI_THIRD_PARTY_P2P_BAR1_RESERVE. */
#define BAR1_RESERVE (36 << 20)

/* The kernel's own ENOTSUPP, which NVIDIA's driver returns. */
#define KERNEL_ENOTSUPP 524

static bool exceeds_memlock(const struct evidence *evidence, const struct resource_facts *facts)
{
	if (evidence->memlock_limit == NO_LIMIT || facts->mr.memory == RDMASCOPE_MEMORY_DMABUF ||
	    (facts->mr.access & IB_UVERBS_ACCESS_ON_DEMAND))
		return false;
	if (facts->error == EPERM)
		return !evidence->memlock_limit;
	return facts->error == ENOMEM &&
	       evidence->wanted > excess(evidence->memlock_limit, evidence->pinned);
}

/* EFAULT says only that the kernel could not pin the range by itself. */
static unsigned int causes_of_fault(const struct model *model, const struct evidence *evidence)
{
	/* NVIDIA's driver answers EINVAL both for memory that is not its own and for some that is. */
	unsigned int as_gpu_memory = evidence->gpu_error ? CAUSE(GPU_REFUSED) :
				     gpus_exist(model)	 ? CAUSE(NO_PEER_CLIENT) :
							   0;

	switch (evidence->range) {
	case RDMASCOPE_RANGE_UNMAPPED:
		return CAUSE(BAD_ADDRESS);
	case RDMASCOPE_RANGE_RESERVED:
		return as_gpu_memory | CAUSE(BAD_ADDRESS);
	case RDMASCOPE_RANGE_DEVICE:
		return as_gpu_memory ?: CAUSE(NO_PEER_CLIENT);
	case RDMASCOPE_RANGE_READ_ONLY:
		return CAUSE(READ_ONLY);
	case RDMASCOPE_RANGE_ORDINARY:
		return CAUSE(NOT_PINNABLE);
	default:
		return as_gpu_memory | CAUSE(BAD_ADDRESS) | CAUSE(READ_ONLY) | CAUSE(NOT_PINNABLE);
	}
}

static unsigned int causes_of(const struct model *model, const struct evidence *evidence,
			      const struct resource_facts *facts)
{
	bool is_dmabuf = facts->mr.memory == RDMASCOPE_MEMORY_DMABUF;
	bool from_driver = evidence->stage == RDMASCOPE_STAGE_DRIVER;

	if (evidence->stage == RDMASCOPE_STAGE_CGROUP)
		return CAUSE(CGROUP_LIMIT);
	if (is_dmabuf && evidence->no_dmabuf)
		return CAUSE(NO_DMABUF_SUPPORT);
	if (evidence->gpu_error == ENOMEM)
		return CAUSE(BAR1_FULL) | CAUSE(NO_MEMORY);
	if (evidence->gpu_error && evidence->gpu_error != EINVAL)
		return CAUSE(GPU_REFUSED);

	/* After those, since EFA takes GPU memory whatever the limit. */
	if (from_driver && exceeds_memlock(evidence, facts))
		return CAUSE(MEMLOCK_LIMIT);

	switch (facts->error) {
	case ENOMEM:
		return (facts->mr.gpu ? CAUSE(BAR1_FULL) : 0) | CAUSE(NO_MEMORY) |
		       (from_driver ? CAUSE(NIC_REFUSED) : 0);
	case EFAULT:
		if (from_driver && !facts->mr.memory)
			return causes_of_fault(model, evidence);
		break;
	case EOPNOTSUPP:
	case KERNEL_ENOTSUPP:
		return CAUSE(NOT_SUPPORTED) |
		       (is_dmabuf && from_driver ? CAUSE(NO_DMABUF_SUPPORT) : 0);
	case EINVAL:
	case EBADF:
		return CAUSE(BAD_REQUEST) | (from_driver && facts->mr.gpu ? CAUSE(GPU_REFUSED) : 0);
	default:
		break;
	}
	if (!from_driver)
		return CAUSE(BAD_REQUEST);
	return CAUSE(NIC_REFUSED) | (facts->mr.gpu ? CAUSE(GPU_REFUSED) : 0);
}

/* A refusal names no GPU, so this is the only one that the process, or else the node, has. */
static uint8_t only_gpu(const struct model *model, const struct tenant *tenant, pid_t pid)
{
	uint64_t held = gpus_of_process(model, pid), present = 0;

	for_each_device(device, model) {
		const struct holding *holding = holding_find(device, tenant, pid);

		held |= holding ? holding->gpus : 0;
	}
	for (size_t number = 0; number < GPUS_MAX; number++)
		if (model->gpus.all[number] && gpu_is_present(model, model->gpus.all[number]))
			present |= GPU_BIT(number);

	held = held ?: present;
	return __builtin_popcountll(held) == 1 ? __builtin_ctzll(held) : GPU_UNIDENTIFIED;
}

static void weigh_bar1(const struct model *model, struct region_facts *region)
{
	const struct gpu *gpu = model->gpus.all[region->gpu];
	struct refusal *refusal = &region->refusal;
	uint64_t total = gpu ? gpu_bar1_total(model, gpu) : 0;

	if (!total)
		return;

	/* The driver's figure may be seconds old, and ours leaves out what is not RDMA's. */
	refusal->limit = total;
	refusal->used =
		MIN(total, MAX(gpu->registered_bytes,
			       gpu_reading_is_fresh(model, gpu) ? gpu->latest.bar1_used : 0));
	if (region->length > total || refusal->used + region->length + BAR1_RESERVE > total)
		refusal->causes = CAUSE(BAR1_FULL);
}

void refusal_judge(const struct model *model, const struct tenant *tenant,
		   const struct evidence *evidence, struct resource_facts *facts)
{
	struct region_facts *region = &facts->mr;
	struct refusal *refusal = &region->refusal;

	*refusal = (struct refusal){
		.limit = NO_LIMIT,
		.causes = causes_of(model, evidence, facts),
		.gpu_error = evidence->gpu_error,
		.stage = evidence->stage,
		.peer_asked = evidence->peer_asked,
	};
	if (region->gpu == GPU_UNIDENTIFIED || (!region->gpu && (refusal->causes & GPU_CAUSES)))
		region->gpu = only_gpu(model, tenant, facts->pid);

	if (refusal->causes & CAUSE(CGROUP_LIMIT)) {
		refusal->limit = evidence->cgroup_objects;
		refusal->handle_limit = evidence->cgroup_handles;
	} else if (refusal->causes & CAUSE(MEMLOCK_LIMIT)) {
		refusal->limit = evidence->memlock_limit;
		refusal->used = evidence->pinned;
	} else if (refusal->causes & CAUSE(BAR1_FULL)) {
		weigh_bar1(model, region);
	}
}

unsigned int refusal_causes(const struct tenant *tenant, const struct refusal *refusal)
{
	/* In a job that has a GPU, a range that looks like its memory is no stray pointer. */
	if (refusal->causes == (CAUSE(NO_PEER_CLIENT) | CAUSE(BAD_ADDRESS)) &&
	    tenant->gpu.has_had_gpu)
		return CAUSE(NO_PEER_CLIENT);
	return refusal->causes;
}

static const struct {
	const char *name;
	const char *words; /* NULL if they have figures in them */
} causes[REFUSAL_COUNT] = {
	[REFUSAL_CGROUP_LIMIT] = { "cgroup_limit" },
	[REFUSAL_MEMLOCK_LIMIT] = { "memlock_limit" },
	[REFUSAL_BAR1_FULL] = { "bar1_full" },
	[REFUSAL_NO_PEER_CLIENT] = { "no_peer_client" },
	[REFUSAL_NO_DMABUF_SUPPORT] = { "no_dmabuf_support",
					"this NIC or its driver cannot register a dma-buf (use a newer "
					"kernel, OFED, or peer memory)" },
	[REFUSAL_GPU_REFUSED] = { "gpu_refused" },
	[REFUSAL_BAD_ADDRESS] = { "bad_address",
				  "part of the range is not mapped, or is mapped without access" },
	[REFUSAL_READ_ONLY] = { "read_only", "write access was asked for a read-only mapping" },
	[REFUSAL_NOT_PINNABLE] = { "not_pinnable",
				   "the mapping cannot be pinned, as that of a file or of CUDA's "
				   "managed memory cannot" },
	[REFUSAL_BAD_REQUEST] = { "bad_request",
				  "the length, access flags or handles are invalid" },
	[REFUSAL_NOT_SUPPORTED] = { "not_supported",
				    "the device does not support these flags or this kind of memory" },
	[REFUSAL_NO_MEMORY] = { "no_memory", "the kernel had no memory for it" },
	[REFUSAL_NIC_REFUSED] = { "nic_refused",
				  "the NIC refused it, for lack of keys or of room in its tables (see dmesg)" },
};

const char *refusal_cause_name(enum refusal_cause cause)
{
	return causes[cause].name;
}

static void put_limit(FILE *out, const char *name, uint64_t limit)
{
	if (limit != NO_LIMIT)
		fprintf(out, " %s=%" PRIu64, name, limit);
}

static void explain_cgroup(FILE *out, const struct refusal *refusal)
{
	fputs("the job is at its rdma cgroup limit (rdma.max", out);
	put_limit(out, "hca_handle", refusal->handle_limit);
	put_limit(out, "hca_object", refusal->limit);
	fputs(refusal->limit == NO_LIMIT && refusal->handle_limit == NO_LIMIT ?
		      " could not be read)" :
		      ")",
	      out);
}

static void explain_bar1(FILE *out, const struct model *model, const struct region_facts *region)
{
	const struct refusal *refusal = &region->refusal;

	if (refusal->limit == NO_LIMIT) {
		fputs("the GPU's BAR1 has no room (see rdmascope gpus)", out);
		return;
	}
	fprintf(out, "BAR1 of GPU %s has no room: %s asked for, with at least %s of %s in use",
		gpu_name(model, region->gpu), amount_of_bytes(region->length).text,
		amount_of_bytes(refusal->used).text, amount_of_bytes(refusal->limit).text);
}

static void explain_gpu_refusal(FILE *out, int error)
{
	fputs("the GPU's driver would not share it", out);
	if (error == EINVAL)
		fputs(", as with a range that spans allocations or is not marked for RDMA", out);
	else if (error == KERNEL_ENOTSUPP)
		fputs(": it has no GPUDirect RDMA for this GPU or this memory", out);
	else if (error)
		fprintf(out, " (%s)", strerrorname_np(error) ?: "an unknown error");
}

static void explain_cause(FILE *out, const struct model *model, const struct region_facts *region,
			  enum refusal_cause cause)
{
	const struct refusal *refusal = &region->refusal;

	switch (cause) {
	case REFUSAL_CGROUP_LIMIT:
		explain_cgroup(out, refusal);
		break;
	case REFUSAL_MEMLOCK_LIMIT:
		fprintf(out,
			"the memlock limit is too low: %s asked for, with %s pinned and a limit of %s (raise ulimit -l)",
			amount_of_bytes(region->length).text, amount_of_bytes(refusal->used).text,
			amount_of_bytes(refusal->limit).text);
		break;
	case REFUSAL_BAR1_FULL:
		explain_bar1(out, model, region);
		break;
	case REFUSAL_NO_PEER_CLIENT:
		fputs(refusal->peer_asked ?
			      "it is device memory, and no peer-memory client took it (modprobe "
			      "nvidia-peermem, or register a dma-buf)" :
			      "it is device memory, and this NIC's driver takes no peer-memory client "
			      "(register a dma-buf, or install OFED and nvidia-peermem)",
		      out);
		break;
	case REFUSAL_GPU_REFUSED:
		explain_gpu_refusal(out, refusal->gpu_error);
		break;
	default:
		fputs(causes[cause].words, out);
	}
}

char *refusal_explain(const struct model *model, const struct tenant *tenant,
		      const struct resource_facts *facts)
{
	unsigned int remaining = refusal_causes(tenant, &facts->mr.refusal);
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	if (remaining & (remaining - 1))
		fputs("undecided: either ", out);
	while (remaining) {
		explain_cause(out, model, &facts->mr, __builtin_ctz(remaining));
		remaining &= remaining - 1;
		if (remaining)
			fputs("; or ", out);
	}
	fclose(out);
	return must(text);
}
