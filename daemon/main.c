// SPDX-License-Identifier: GPL-2.0
/* rdmascoped: sources make records, records make the model, and exports show it. */
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "config.h"
#include "export/http.h"
#include "export/journal.h"
#include "export/listener.h"
#include "export/publish.h"
#include "export/recorder.h"
#include "history/store/history.h"
#include "log.h"
#include "loop.h"
#include "source/binding.h"
#include "source/nvml.h"
#include "source/pci_snapshot.h"
#include "source/source.h"
#include "source/sysfs.h"

/* Clients wait for the first readings, but not for a device that is stuck. */
#define SETTLE_LIMIT_NS (2 * NS_PER_SEC)

/* Just after the samples that fall on the second, so that what is published includes them. */
#define TICK_OFFSET_NS (20 * NS_PER_MS)

static const char usage[] =
	"Usage: rdmascoped [OPTION]...\n"
	"Watch this node's RDMA ports and the jobs that use them. Stays in the foreground.\n"
	"\n"
	"  --config FILE            settings (default " DEFAULT_CONFIG ")\n"
	"  --set SECTION.KEY=VALUE  one setting, overriding the file; may be repeated\n"
	"  --socket PATH            the API's socket (default " DEFAULT_SOCKET ")\n"
	"  --listen ADDR:PORT       also serve /metrics over TCP, to anyone who can connect\n"
	"  --state-dir DIR          where to keep state (default /var/lib/rdmascope)\n"
	"  --sysfs DIR              read this tree in place of /sys, and nothing else\n"
	"  --snapshot-pci           as root, save ACS and AtomicOp settings for the daemon, and exit\n"
	"  --help, --version\n"
	"\n"
	"Example: rdmascoped --set sample.interval_ms=250 --set 'devices.exclude=mlx5_[45]'\n";

static const struct option options[] = {
	{ "config", required_argument, NULL, 'c' },    { "set", required_argument, NULL, 'S' },
	{ "socket", required_argument, NULL, 's' },    { "listen", required_argument, NULL, 'l' },
	{ "state-dir", required_argument, NULL, 'd' }, { "sysfs", required_argument, NULL, 'y' },
	{ "snapshot-pci", no_argument, NULL, 'p' },    { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	       {},
};

static struct model model;
static uint64_t settle_by_ns; /* 0 once we are ready */

/* The file comes first, wherever on the command line it is named. */
static void load_file(int argc, char **argv)
{
	const char *path = NULL;
	int option;

	while ((option = getopt_long(argc, argv, ":hV", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			die_of_option(option, argv);
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? usage : "rdmascoped " RDMASCOPE_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		}
		if (option == 'c')
			path = optarg;
	}
	if (optind < argc)
		die(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
	config_load(path ?: DEFAULT_CONFIG, path);
}

static void set_from_argument(const char *argument)
{
	const char *equals = strchr(argument, '=');
	CLEANUP(freep) char *key = must(strndup(argument, strcspn(argument, "=")));

	if (!equals)
		die(EXIT_USAGE, "--set: expected SECTION.KEY=VALUE, not '%s'", argument);
	config_set("--set", key, equals + 1);
}

static void use_sysfs_copy(const char *directory)
{
	CLEANUP(freep) char *classes = format("%s/class", directory);
	struct stat status;

	if (stat(directory, &status) < 0)
		die(EXIT_USAGE, "--sysfs: cannot read '%s': %s", directory, strerror(errno));
	if (!S_ISDIR(status.st_mode))
		die(EXIT_USAGE, "--sysfs: '%s' is not a directory", directory);
	if (stat(classes, &status) < 0)
		log_warning("--sysfs: %s has no class/ directory, as /sys has", directory);
	config.sysfs = directory;
	model.tree_only = true;
}

static void configure(int argc, char **argv)
{
	bool snapshot = false;
	int option;

	config_init();
	load_file(argc, argv);

	optind = 0;
	while ((option = getopt_long(argc, argv, ":hV", options, NULL)) != -1) {
		if (option == 'S')
			set_from_argument(optarg);
		else if (option == 's')
			config_set("--socket", "api.socket", optarg);
		else if (option == 'l')
			config_set("--listen", "api.listen", optarg);
		else if (option == 'd')
			config_set("--state-dir", "state.dir", optarg);
		else if (option == 'y')
			use_sysfs_copy(optarg);
		snapshot |= option == 'p';
	}
	if (snapshot) {
		pci_snapshot_write();
		exit(EXIT_SUCCESS);
	}
}

static int on_tick(sd_event_source *timer, uint64_t time_us, void *data)
{
	sources_tick();
	history_tick();
	publish_stats(&model);
	journal_catch_up(&model);
	http_wake_streams();
	loop_timer_set(timer, next_multiple_ns(NS_PER_SEC) + TICK_OFFSET_NS);
	return 0;
}

static void become_ready(void)
{
	settle_by_ns = 0;
	history_start(&model);
	publish_stats(&model);
	listeners_accept();
	log_info("version " RDMASCOPE_VERSION " is ready%s",
		 model_has_module(&model) ? "" : ", without the kernel module");
	sd_notify(false, "READY=1");
}

/* Runs after anything else has. */
static int on_activity(sd_event_source *source, void *data)
{
	static uint64_t events_seen;

	if (events_seen != model.events.next) {
		events_seen = model.events.next;
		history_take_events();
		journal_catch_up(&model);
		http_wake_streams();
	}
	if (recorders_have_news())
		http_wake_streams();
	if (settle_by_ns && (sources_settled() || now_ns() > settle_by_ns))
		become_ready();
	return 0;
}

/*
 * A thread that waits for a frozen file system cannot be killed, and keeps the process's
 * descriptors open. Our successor needs the TCP port and the module's readings.
 */
static void close_sockets(void)
{
	CLEANUP(closedirp) DIR *descriptors = open_directory("/proc/self/fd");
	const struct dirent *entry;
	uint64_t fd;
	int type;

	while (descriptors && (entry = readdir(descriptors)))
		if (parse_number(entry->d_name, STDERR_FILENO + 1, INT_MAX, &fd) &&
		    !getsockopt((int)fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }))
			close((int)fd);
}

static void handle_signals(void)
{
	sigset_t signals;

	/* Before any thread exists. With no handler given, these end the loop with status 0. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	loop_check(sd_event_add_signal(loop, NULL, SIGTERM, NULL, NULL));
	loop_check(sd_event_add_signal(loop, NULL, SIGINT, NULL, NULL));
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); /* a limit on file size is to cost history only */
}

/* Each InfiniBand port keeps five files open. The soft limit is low only for the sake of select(). */
static void raise_file_limit(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int main(int argc, char **argv)
{
	static sd_event_source *tick;
	bool saved;
	int result;

	if (!strcmp(argv[0], NVML_CHILD_NAME))
		return nvml_child_main();

	/* Workers allocate little, and an arena each would cost more than all the rest. */
	mallopt(M_ARENA_MAX, 1);
	/* Our large buffers are mostly untouched, and a huge page each would triple our size. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	text_init();
	log_init();
	configure(argc, argv);

	raise_file_limit();
	loop_init();
	handle_signals();
	listeners_open();
	http_start(&model);

	status_put_history = history_put_status;
	settle_by_ns = now_ns() + SETTLE_LIMIT_NS;
	sources_start(&model);
	tick = loop_timer_new(on_tick, NULL);
	loop_timer_set(tick, next_multiple_ns(NS_PER_SEC) + TICK_OFFSET_NS);
	loop_check(sd_event_add_post(loop, NULL, on_activity, NULL));
	loop_check(sd_event_set_watchdog(loop, true));

	result = sd_event_loop(loop);
	if (result < 0)
		die(EXIT_FAILURE, "the event loop failed: %s", strerror(-result));

	/* Workers are not waited for, since one may be stuck in a driver. */
	sd_notify(false, "STOPPING=1");
	saved = history_stop();
	http_stop();
	bindings_stop();
	log_info("stopped");
	if (!saved)
		close_sockets();
	return EXIT_SUCCESS;
}
