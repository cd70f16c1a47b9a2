/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of simverbs share. Commands are documented in docs/standin.md. */
#ifndef SIMVERBS_H
#define SIMVERBS_H

#include <pthread.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <stddef.h>
#include <stdint.h>

#define REREG_TRANSLATION 1
#define REREG_ACCESS 4
#define ACCESS                                                          \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE | \
	 IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_ATOMIC)

struct device {
	int fd;
	uint32_t pd;
	uint32_t driver_id;
};

/* Memory to register: an address, or an offset in a dma-buf. */
struct range {
	uint64_t start;
	uint64_t length;
	int dmabuf; /* or -1 */
};

struct region {
	uint32_t handle;
	uint32_t lkey;
};

enum memory {
	MEMORY_HOST,
	MEMORY_NVIDIA,
	MEMORY_AMD,
	MEMORY_UDMABUF,
};

struct buffer {
	enum memory memory;
	void *mapping;
	size_t mapping_size;
	uint64_t address;
	uint64_t size; /* 0 once it is freed */
	int fd;	       /* the stand-in's file or the memfd, or -1 */
	int dmabuf;    /* or -1 */
};

/* Functions that return int return 0 or an errno. */

/* simverbs.c. The thread has a small stack, since there may be thousands. */
pthread_t start_thread(void *(*function)(void *argument), void *argument);

/* simverbs_uverbs.c */
struct device open_device(const char *name);
int command(const struct device *device, uint32_t number, const void *request, size_t size,
	    size_t response_size);
int register_range(const struct device *device, const struct range *range, uint32_t access,
		   struct region *region);
int reregister(const struct device *device, uint32_t flags, const struct range *range,
	       uint32_t access, struct region *region);
int deregister(const struct device *device, uint32_t handle);
int create_cq(const struct device *device, const struct range *buffer, uint32_t *handle);
int destroy_cq(const struct device *device, uint32_t handle);

#define CALL(device, name, request, result)           \
	((request).response = (uintptr_t)(&(result)), \
	 command(device, IB_USER_VERBS_CMD_##name, &(request), sizeof(request), sizeof(result)))

/* simverbs_memory.c */
int allocate_buffer(struct buffer *buffer, enum memory memory, uint64_t size, uint64_t gpu);
int export_buffer(struct buffer *buffer, uint64_t placement);
void free_buffer(struct buffer *buffer);

/* simverbs_crowd.c. There is one crowd at a time. */
int register_crowd(const struct device *device, const struct range *range, size_t count);
int deregister_crowd(void);

/* simverbs_commands.c */
void serve_commands(char *const *names, size_t count);

#endif
