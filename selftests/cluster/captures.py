# SPDX-License-Identifier: GPL-2.0
"""The metrics of copies of real machines' trees, beside node_exporter's where it can read them."""

import functools
import os
from pathlib import Path

from lib.daemon import Daemon
from lib.harness import equal, main
from lib.prometheus import differences, infiniband_series, lint, start_node_exporter


def check(root: Path) -> None:
    daemon, theirs = Daemon("--sysfs", root), infiniband_series(start_node_exporter(root))
    lint(daemon.text("/metrics"))
    lint(daemon.text("/metrics?compat=node_exporter"))
    print(f"# {len(theirs)} series compared" if theirs else "# node_exporter cannot read it")
    if theirs:
        equal(differences(daemon, theirs), set())


globals().update({f"test_metrics_of_{tree.parent.name}": functools.partial(check, tree)
                  for tree in sorted(Path(os.environ["CAPTURES"]).glob("*/sys"))})
main()
