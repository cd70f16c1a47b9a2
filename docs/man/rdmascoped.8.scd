rdmascoped(8) "rdmascope" "System Administration"

# NAME

rdmascoped - watch a node's RDMA ports and the jobs that use them

# SYNOPSIS

*rdmascoped* [_OPTION_]...

# DESCRIPTION

*rdmascoped* reads the counters of every RDMA port, follows each job's memory
registrations and queue pairs, and judges once a second whether something slows
RDMA down. It keeps a history on disk, and serves all that to
*rdmascope*(1) and to other HTTP clients on a
local socket, and as Prometheus metrics.

It stays in the foreground, and needs neither a configuration file nor systemd.
It resets nothing, reconfigures nothing and sends nothing on the wire unless a
setting asks for it.

With the kernel module *rdmascope* it sees every registration as it happens,
those that fail too. Without the module it polls RDMA netlink and sysfs, and
names what it cannot see. It follows the module as it is loaded and unloaded,
and never loads it.

# OPTIONS

*--config* _FILE_
	Read the settings from _FILE_, which must exist. The default is read only
	if it exists. See *rdmascoped.conf*(5).

*--set* _SECTION.KEY=VALUE_
	One setting, which overrides the file. It may be repeated. Other users
	can see a command line, so keep *congestion.key* in the file.

*--socket* _PATH_
	The local socket.

*--listen* _ADDR:PORT_
	Also serve */metrics* over TCP. There is no authentication, and the
	metrics name every job.

*--state-dir* _DIR_
	Where to keep history, calibrations and a note of bound counters.

*--sysfs* _DIR_
	Read this copy of _/sys_ and nothing else. It shows ports, but no jobs.

*--snapshot-pci*
	As root, save the PCIe ACS and AtomicOp settings, which the daemon has no
	right to read, and exit. The service does this when it starts and when it
	is reloaded.

*--help*, *--version*
	Print that, and exit.

# PRIVILEGES

The daemon needs *CAP_NET_ADMIN*, and only for the module and for binding
counters. It must run in the host's network, PID and cgroup namespaces.

Root and the members of the group *rdmascope* see every job. The group must
exist when the daemon starts. Any other user sees the ports and their own jobs,
with all the rest as one row named *others*. Memory keys, memory addresses and
operands are never recorded.

# SIGNALS

*SIGTERM* and *SIGINT* stop it. A change of settings needs a restart.

# EXIT STATUS

0 after a stop, 2 for a mistake in an option or a setting, and 1 for any other
failure.

# FILES

_/etc/rdmascope/rdmascoped.conf_
	The settings.

_/run/rdmascope/api.sock_
	The local socket.

_/var/lib/rdmascope_
	The state directory.

# EXAMPLES

Read every 250 ms, and leave two devices alone:

```
rdmascoped --set sample.interval_ms=250 --set 'devices.exclude=mlx5_[45]'
```

The findings about one device, from the journal:

```
journalctl -u rdmascoped RDMASCOPE_DEVICE=mlx5_0
```

# SEE ALSO

*rdmascope*(1), *rdmascoped.conf*(5), *rdma*(8)
