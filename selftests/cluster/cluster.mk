# SPDX-License-Identifier: GPL-2.0
# What is tested against Debian's Prometheus, promtool and node_exporter.

# Unpacked and not installed, since its package would start a service.
build/prometheus/usr/bin/promtool:
	@mkdir -p build/prometheus
	cd build/prometheus && apt-get -qq download prometheus && dpkg-deb -x prometheus_*.deb .

MONITORS := build/prometheus/usr/bin/promtool build/bench/usr/bin/prometheus-node-exporter
test-programs: $(MONITORS)

CLUSTER_PYTHON := env PYTHONPATH=selftests /usr/bin/python3 -B

.PHONY: test-captures-metrics
test-captures: test-captures-metrics
test-captures-metrics: all $(MONITORS) $(TOOLS)/version
	@test ! -d "$(CAPTURES)" || CAPTURES="$(CAPTURES)" $(CLUSTER_PYTHON) selftests/cluster/captures.py

# The cases that `make test` has no time for: every planted fault, two guests, a thousand nodes.
.PHONY: test-cluster
test-cluster:
	@scripts/install-deps build lab check
	+@$(MAKE) $(JOBS) all $(MONITORS) $(WORKLOADS) lab-kmod-6.12 lab-simnic-6.12 $(TOOLS)/version
	@LONG=1 $(CLUSTER_PYTHON) selftests/host/fleet_test.py
	@selftests/lab/run $(CLUSTER_PYTHON) selftests/vm/scrape_test.py
	@selftests/lab/run $$(sed -n 's/^# lab: //p' selftests/vm/guilty_guest_test.py) \
		$(CLUSTER_PYTHON) selftests/vm/guilty_guest_test.py
	@$(CLUSTER_PYTHON) selftests/cluster/thousand.py
