# SPDX-License-Identifier: GPL-2.0
# Scores the diagnosis. ONLY names causes or scenarios, and SEEDS is FIRST-LAST.
SCORER := PYTHONPATH=selftests RDMASCOPE_BUILD=$(BUILD) /usr/bin/python3 -B -m

.PHONY: scenarios scenarios-live
scenarios: all
	@$(SCORER) scenarios.score $(SEEDS:%=--seeds %) $(ONLY)

build/selftests/traffic: selftests/workload/traffic.c
	@echo "  CC      $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -o $@ $< -libverbs

scenarios-live:
	@scripts/install-deps build lab
	+@$(MAKE) $(JOBS) all build/selftests/traffic build/selftests/simverbs lab-kmod-6.12 \
		lab-simnic-6.12
	@$(SCORER) scenarios.live $(SEEDS:%=--seeds %) $(ONLY)
