// SPDX-License-Identifier: GPL-2.0
#include "export/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "config.h"
#include "export/client.h"
#include "export/http.h"
#include "log.h"
#include "loop.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* One at a time, root would wait a turn of the loop for each connection that a flood has queued. */
#define ACCEPTS_PER_TURN 1024

static int *listeners;
static size_t listener_count;

static void remove_socket(void)
{
	unlink(config.socket);
}

/* Only a socket that nobody listens on is ours to replace. */
static void remove_stale_socket(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	bool refused;
	int probe;

	if (lstat(path, &status) < 0)
		return;
	if (!S_ISSOCK(status.st_mode))
		die(EXIT_FAILURE, "cannot listen on %s: it exists and is not a socket", path);

	probe = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	refused = connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
		  errno == ECONNREFUSED;
	close(probe);
	if (!refused)
		die(EXIT_FAILURE, "cannot listen on %s: another daemon already does", path);
	unlink(path);
}

static int listen_locally(const char *path)
{
	CLEANUP(freep) char *directory = must(strdup(path));
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	mode_t mask;

	if (!memccpy(address.sun_path, path, '\0', sizeof(address.sun_path)))
		die(EXIT_USAGE, "the socket path %s is longer than %zu bytes", path,
		    sizeof(address.sun_path) - 1);
	remove_stale_socket(&address);

	/* Anyone may connect. What they are shown depends on who they are. */
	mask = umask(0);
	mkdir(dirname(directory), 0755);
	umask(0111);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		die(EXIT_FAILURE, "cannot listen on %s: %s", path, strerror(errno));
	umask(mask);
	atexit(remove_socket);
	return fd;
}

static int listen_on_tcp(const char *text)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	CLEANUP(freep) char *copy = must(strdup(text));
	char *host = copy, *port = strrchr(copy, ':');
	struct addrinfo *address;
	uint64_t number;
	int error, fd;

	if (!port || !parse_number(port + 1, 1, UINT16_MAX, &number))
		die(EXIT_USAGE, "cannot listen on '%s': expected ADDR:PORT, with a port up to %d",
		    text, UINT16_MAX);
	*port++ = '\0';
	if (*host == '[' && port[-2] == ']') {
		port[-2] = '\0';
		host++;
	}

	error = getaddrinfo(*host ? host : NULL, port, &hints, &address);
	/* At boot a name may not resolve yet, and systemd does not retry a mistake in the settings. */
	if (error)
		die(error == EAI_AGAIN || error == EAI_SYSTEM ? EXIT_FAILURE : EXIT_USAGE,
		    "cannot listen on '%s': %s", text, gai_strerror(error));

	fd = socket(address->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
		die(EXIT_FAILURE, "cannot listen on '%s': %s", text, strerror(errno));
	freeaddrinfo(address);
	return fd;
}

void listeners_open(void)
{
	int passed = sd_listen_fds(true);
	bool have_local = false;

	for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + passed; fd++) {
		if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) <= 0)
			die(EXIT_FAILURE, "passed descriptor %d is not a listening stream socket",
			    fd);
		fcntl(fd, F_SETFL, O_NONBLOCK);
		have_local |= sd_is_socket(fd, AF_UNIX, 0, -1) > 0;
		*APPEND(listeners, listener_count) = fd;
	}

	if (*config.listen)
		*APPEND(listeners, listener_count) = listen_on_tcp(config.listen);
	if (!have_local)
		*APPEND(listeners, listener_count) = listen_locally(config.socket);
	else if (strcmp(config.socket, DEFAULT_SOCKET) != 0)
		log_warning("api.socket is ignored, since systemd has passed a local socket");
	clients_init();
}

static int on_connect(sd_event_source *source, int listener, uint32_t events, void *data)
{
	static const char refusal[] = "HTTP/1.0 503 Service Unavailable\r\n"
				      "Content-Type: application/json\r\n\r\n"
				      "{\"error\":\"too many connections; close some of yours\"}\n";

	for (int taken = 0; taken < ACCEPTS_PER_TURN; taken++) {
		int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);

		if (fd < 0)
			break;
		if (client_has_room(fd)) {
			http_add(fd);
		} else {
			send(fd, refusal, strlen(refusal), MSG_NOSIGNAL);
			close(fd);
		}
	}
	http_run();
	return 0;
}

void listeners_accept(void)
{
	for (size_t i = 0; i < listener_count; i++)
		loop_check(sd_event_add_io(loop, NULL, listeners[i], EPOLLIN, on_connect, NULL));
}
