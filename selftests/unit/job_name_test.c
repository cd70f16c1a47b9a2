// SPDX-License-Identifier: GPL-2.0
/* docs/jobs.md names the source of each layout. */
#include "kselftest_harness.h"

#include "model/job_name.h"

#define SLUID "sEKNKTV3WPV500"
#define UID "1544eb37-e4f7-49eb-8cc4-3d01c41be77b"
#define SLICE_UID "1544eb37_e4f7_49eb_8cc4_3d01c41be77b"
#define HASH "5f1c0e7a9b3d42c68e0a7d915b24c3f8"
#define ID "8618d3540ce713dd59ed0549719643a71dd482c40c21685773e7ac1291b004f5"
#define OTHER_ID "18b2adc8507104e412c946bec11679590801f547eee513fa298054f14fbf4240"

#define STEPD "/system.slice/slurmstepd.scope"
#define USER_MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice"
#define TRIPLE "/kubepods-besteffort-pod" SLICE_UID ".slice:cri-containerd:" ID

/* The path is root followed by rest. Without a name, cgroup:PATH is expected. */
struct example {
	const char *root;
	const char *rest;
	const char *name;
};

static const struct example jobs[] = {
	/* Slurm */
	{ "/slurm/uid_1000/job_42", "/step_0", "slurm:42" },
	{ "/slurm_gpu-01/uid_0/job_67043328", "/step_batch", "slurm:67043328" },
	{ STEPD "/job_42", "/step_0/user/task_3", "slurm:42" },
	{ STEPD "/job_42", "/step_extern/slurm", "slurm:42" },
	{ STEPD "/" SLUID, "/step_batch/user/task_0", "slurm:" SLUID },
	{ "/system.slice/gpu_01_slurmstepd.scope/job_7", "/step_0/user", "slurm:7" },
	{ "/system.slice/node1_slurmstepd.scope/" SLUID, "/step_0/user", "slurm:" SLUID },
	{ "/hpc.slice/slurmstepd.scope/job_7", "/step_0/user", "slurm:7" },

	/* Kubernetes, cgroupfs driver */
	{ "/kubepods/pod" UID, "/" ID, "pod:" UID },
	{ "/kubepods/burstable/pod" UID, "/" ID, "pod:" UID },
	{ "/kubepods/besteffort/pod" UID, "/" ID, "pod:" UID },
	{ "/kubepods/burstable/pod" HASH, "/" ID, "pod:" HASH },
	{ "/kubelet/kubepods/pod" UID, "/" ID, "pod:" UID },
	{ "/kubelet/kubepods/besteffort/pod" UID, "/" ID, "pod:" UID },

	/* Kubernetes, systemd driver */
	{ "/kubepods.slice/kubepods-pod" SLICE_UID ".slice", "/docker-" ID ".scope", "pod:" UID },
	{ BURSTABLE "/kubepods-burstable-pod" SLICE_UID ".slice", "/cri-containerd-" ID ".scope",
	  "pod:" UID },
	{ BURSTABLE "/kubepods-burstable-pod" HASH ".slice", "/cri-containerd-" ID ".scope",
	  "pod:" HASH },
	{ "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice"
	  "/kubelet-kubepods-besteffort-pod" SLICE_UID ".slice",
	  "/cri-containerd-" ID ".scope", "pod:" UID },
	{ TRIPLE, "", "pod:" UID },
	{ "/system.slice" TRIPLE, "", "pod:" UID },
	{ "/system.slice/containerd.service" TRIPLE, "", "pod:" UID },

	/* Docker and Podman */
	{ "/docker/" ID, "", "container:" ID },
	{ "/system.slice/docker-" ID ".scope", "/init.scope", "container:" ID },
	{ "/ml.slice/ml-train.slice/docker-" ID ".scope", "", "container:" ID },
	{ "/machine.slice/libpod-" ID ".scope", "/container", "container:" ID },
	{ "/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope", "",
	  "container:" ID },
	{ "/libpod_parent/libpod-" ID, "", "container:" ID },
	{ "/libpod_parent/" OTHER_ID "/libpod-" ID, "", "container:" ID },

	/* systemd */
	{ "/init.scope", "", "unit:init.scope" },
	{ "/system.slice/nginx.service", "", "unit:nginx.service" },
	{ "/system.slice/beegfs_meta.service", "/.control", "unit:beegfs_meta.service" },
	{ "/system.slice/system-getty.slice/getty@tty1.service", "", "unit:getty@tty1.service" },
	{ "/system.slice/mnt-a\\x2db.mount", "", "unit:mnt-a\\x2db.mount" },
	{ "/system.slice/ssh.socket", "", "unit:ssh.socket" },
	{ "/system.slice/swapfile.swap", "", "unit:swapfile.swap" },
	{ "/_cpu.slice/_memory.service", "", "unit:memory.service" },
	{ "/user.slice/user-1000.slice/session-3.scope", "", "unit:session-3.scope" },
	{ USER_MANAGER, "/user.slice/libpod-" ID ".scope", "unit:user@1000.service" },
	{},
};

static const struct example near_misses[] = {
	{ STEPD, "/system", "unit:slurmstepd.scope" },
	{ STEPD, "/system/job_7", "unit:slurmstepd.scope" },
	{ STEPD, "/job_", "unit:slurmstepd.scope" },
	{ STEPD, "/job_12abc/step_0", "unit:slurmstepd.scope" },
	{ STEPD, "/sEKNKTV3WPV50", "unit:slurmstepd.scope" },
	{ STEPD, "/sEKNKTV3WPV50U", "unit:slurmstepd.scope" },
	{ STEPD, "/" SLUID "0", "unit:slurmstepd.scope" },
	{ "/system.slice/myslurmstepd.scope", "/job_7", "unit:myslurmstepd.scope" },
	{ "/slurm/system", "", NULL },
	{ "/slurm/uid_1000/job_12abc", "", NULL },
	{ "/slurmy/uid_1000/job_12", "", NULL },

	{ "/kubepods/burstable", "", NULL },
	{ "/kubepods/pod", "", NULL },
	{ "/kubepods/pod1544eb37-e4f7", "", NULL },
	{ "/kubepods/pod" UID "0", "", NULL },
	{ "/kubepods/pod" HASH "0", "", NULL },
	{ BURSTABLE "/kubepods-burstable-pod1544eb37.slice", "", NULL },
	{ "/system.slice/containerd.service", "/x" TRIPLE, "unit:containerd.service" },

	{ "/docker/8618d3540ce7", "", NULL },
	{ "/docker/" ID "0", "", NULL },
	{ "/system.slice/docker-8618d3540ce7.scope", "", "unit:docker-8618d3540ce7.scope" },
	{ "/machine.slice/libpod-conmon-" ID ".scope", "", "unit:libpod-conmon-" ID ".scope" },
	{ "/libpod_parent/conmon", "", NULL },
	{ "/libpod_parent/" OTHER_ID "/conmon", "", NULL },

	{ "", "", NULL },
	{ "/", "", NULL },
	{ "/system.slice", "", NULL },
	{ "/system.slice/.service", "", NULL },
	{ "/system.slice/nginx.services", "", NULL },
	{ "/lxc.payload.web" STEPD "/job_7", "", NULL },
	{ "/100% a_b/%s*\"", "", NULL },
	{},
};

static void expect_job(struct __test_metadata *_metadata, struct example job)
{
	size_t root_len = 0;
	char *path, *name;

	/* An allocation of the exact size lets ASan see a read past the end. */
	ASSERT_GE(asprintf(&path, "%s%s", job.root, job.rest), 0);
	name = job_name_from_cgroup(path, &root_len);
	ASSERT_NE(NULL, name);

	if (job.name) {
		EXPECT_STREQ(job.name, name) TH_LOG("path %s", path);
	} else {
		ASSERT_EQ(0, strncmp(name, "cgroup:", strlen("cgroup:"))) TH_LOG("path %s", path);
		EXPECT_STREQ(path, name + strlen("cgroup:"));
	}
	EXPECT_EQ(strlen(job.root), root_len) TH_LOG("path %s", path);
	free(name);
	free(path);
}

TEST(known_layouts)
{
	for (const struct example *job = jobs; job->root; job++) {
		expect_job(_metadata, *job);
		expect_job(_metadata, (struct example){ job->root, "", job->name });
	}
}

TEST(near_misses_are_not_jobs)
{
	for (const struct example *miss = near_misses; miss->root; miss++)
		expect_job(_metadata, *miss);
}

static void expect_no_forgery(struct __test_metadata *_metadata, struct example outer,
			      const char *inner)
{
	for (outer.rest = inner; outer.rest; outer.rest = strchr(outer.rest + 1, '/'))
		expect_job(_metadata, outer);
}

/* Every tail of every job's path, recreated inside every job, still belongs to the outer one. */
TEST(outermost_job_wins)
{
	for (const struct example *outer = jobs; outer->root; outer++)
		for (const struct example *inner = jobs; inner->root; inner++)
			expect_no_forgery(_metadata, *outer, inner->root);
}

TEST(cut_path)
{
	char *scope, *job;

	ASSERT_EQ(503, asprintf(&scope, "/%0240d.slice/%0232d.slice/slurmstepd.scope", 0, 0));
	ASSERT_EQ(510, asprintf(&job, "%s/job_12", scope));
	expect_job(_metadata, (struct example){ job, "", "slurm:12" });
	/* At 511 bytes the ID counts only if its end is in sight. */
	expect_job(_metadata, (struct example){ job, "/", "slurm:12" });
	expect_job(_metadata, (struct example){ scope, "/job_123", "unit:slurmstepd.scope" });
	free(job);
	free(scope);
}

static void expect_root_within(struct __test_metadata *_metadata, const char *text, size_t len)
{
	char *path = strndup(text, len);
	size_t root_len;
	char *name;

	ASSERT_NE(NULL, path);
	name = job_name_from_cgroup(path, &root_len);
	ASSERT_NE(NULL, name);
	ASSERT_LE(root_len, len);
	EXPECT_TRUE(!path[root_len] || path[root_len] == '/');
	free(name);
	free(path);
}

TEST(every_prefix_is_named)
{
	for (const struct example *job = jobs; job->root; job++)
		for (size_t len = 0; job->root[len]; len++)
			expect_root_within(_metadata, job->root, len);
}

TEST(pod_names_come_from_log_directories)
{
	struct pod_record pod;

	ASSERT_TRUE(pod_from_log_directory("team-a_llama.v2-worker-0_" UID, &pod));
	EXPECT_STREQ("team-a", pod.namespace);
	EXPECT_STREQ("llama.v2-worker-0", pod.name);
	EXPECT_STREQ(UID, pod.uid);

	/* A static pod, and one that is named after another's UID. */
	ASSERT_TRUE(pod_from_log_directory("kube-system_etcd-node1_" HASH, &pod));
	EXPECT_STREQ(HASH, pod.uid);
	ASSERT_TRUE(pod_from_log_directory("default_" UID "_" HASH, &pod));
	EXPECT_STREQ(HASH, pod.uid);
}

TEST(other_directories_name_no_pod)
{
	static const char *const directories[] = {
		"",
		"..",
		UID, /* before Kubernetes 1.14 */
		"a_" UID,
		"_b_" UID,
		"a__" UID,
		"a_b_",
		"a_b_c",
		"a_b_" UID "0",
		"a_b_" HASH "-",
		"a_b_" SLICE_UID,
		"a_b_" UID "_" HASH,
		"a_b\n_" UID,
		"\033[2J_b_" UID,
		"a_\"<b>\xff_" UID,
		HASH HASH "_b_" UID,
		"a_" ID ID ID ID "_" UID,
	};
	struct pod_record pod;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		EXPECT_FALSE(pod_from_log_directory(directories[i], &pod))
		TH_LOG("%s", directories[i]);
	}
}

TEST_HARNESS_MAIN
