# SPDX-License-Identifier: GPL-2.0
"""A port's counters as perfquery prints them, under the names that sysfs has."""

import re

from lib.harness import attempt, run

NAMES = {
    "SymbolErrorCounter": "symbol_error", "LinkErrorRecoveryCounter": "link_error_recovery",
    "LinkDownedCounter": "link_downed", "PortRcvErrors": "port_rcv_errors",
    "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
    "PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors",
    "PortXmitDiscards": "port_xmit_discards", "VL15Dropped": "VL15_dropped",
    "PortXmitConstraintErrors": "port_xmit_constraint_errors",
    "PortRcvConstraintErrors": "port_rcv_constraint_errors",
    "LocalLinkIntegrityErrors": "local_link_integrity_errors",
    "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
    "PortXmitWait": "port_xmit_wait", "PortXmitData": "port_xmit_data",
    "PortRcvData": "port_rcv_data", "PortXmitPkts": "port_xmit_packets",
    "PortRcvPkts": "port_rcv_packets", "PortUnicastXmitPkts": "unicast_xmit_packets",
    "PortUnicastRcvPkts": "unicast_rcv_packets",
    "PortMulticastXmitPkts": "multicast_xmit_packets",
    "PortMulticastRcvPkts": "multicast_rcv_packets",
}


def perfquery(device: str, port: int = 1) -> dict[str, int]:
    """The traffic counters are the extended ones, where the agent has those."""
    command = ("perfquery", "-C", device, "-P", port)
    narrow, wide = ({NAMES[field]: int(value)
                     for field, value in re.findall(r"^(\w+):\.+(\d+)$", text, re.MULTILINE)
                     if field in NAMES}
                    for text in (run(*command), attempt(*command, "-x").stdout))
    # Newer agents repeat the error counters in 64 bits, which neither sysfs nor we read.
    return {**narrow, **{name: value for name, value in wide.items()
                         if name.endswith(("data", "packets"))}}
