# SPDX-License-Identifier: GPL-2.0
# The lab, the demo, the tests and the linters. Each top target installs what it needs first.

SERIES := 6.1 6.12
TOOLS := build/lab/tools
HARNESS_CFLAGS := -isystem $(TOOLS)/tools/testing/selftests -Wno-missing-prototypes
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

# The tracer's tests put a fake libibverbs on LD_LIBRARY_PATH, which the CLI itself must not take.
REAL_VERBS = -Wl,--disable-new-dtags,-rpath,$(shell pkg-config --variable=libdir libibverbs)

UNIT_TESTS := $(patsubst selftests/unit/%.c,$(BUILD)/selftests/%,$(wildcard selftests/unit/*_test.c))
MODEL_OBJECTS := $(call objects,$(filter daemon/model/% daemon/diagnose/%,$(DAEMON_SOURCES)) $(SHARED_SOURCES) \
	daemon/probe/gid.c daemon/probe/card.c)

SIMVERBS_C := $(wildcard selftests/simnic/simverbs*.[ch])
KERNEL_C := $(wildcard kmod/*.[ch] include/*.h selftests/lab/fault/*.c selftests/standin/*.[ch]) \
	$(filter-out $(SIMVERBS_C),$(wildcard selftests/simnic/*.[ch]))
USER_C := $(shell find daemon selftests/unit selftests/workload -name '*.[ch]') $(SIMVERBS_C)
PYTHON := $(wildcard selftests/*/*.py)
SHELL_SCRIPTS := $(shell grep -rlE '^\#(!.*sh$$| shellcheck shell=)' .ci packaging scripts selftests)

# Runs a target of the top Makefile against one of the lab's kernels.
# Always with W=1, so that the tests can use what the linter has compiled.
for_series = $(MAKE) KVER=$$(cat build/lab/$(1)/release) KDIR=build/lab/$(1)/headers W=1

.PHONY: demo test test-programs unit-tests lint lint-warnings lint-format lint-scripts lint-checkpatch

$(TOOLS)/version:
	@selftests/lab/fetch-tools
	@/usr/bin/python3 -m compileall -q $(TOOLS)/tools/net/ynl/lib

.PRECIOUS: build/lab/%/release
build/lab/%/release:
	@selftests/lab/fetch-kernel $*

lab-kmod-%: build/lab/%/release
	+@$(call for_series,$*) kmod

lab-simnic-%: build/lab/%/release
	+@$(call for_series,$*) simnic

.PHONY: simnic
SIMNIC_DIR = $(abspath build/simnic/$(KVER))
simnic:
	@mkdir -p $(SIMNIC_DIR)
	@ln -sfr selftests/simnic/Kbuild selftests/simnic/*.[ch] $(SIMNIC_DIR)/
	$(Q)$(MAKE) -C $(KDIR) M=$(SIMNIC_DIR) modules

lab-standin-%: build/lab/%/release
	+@$(call for_series,$*) standin

.PHONY: standin
STANDIN_DIR = $(abspath build/standin/$(KVER))
standin:
	@mkdir -p $(STANDIN_DIR)
	@ln -sfr selftests/standin/* selftests/simnic/gpudirect.h $(STANDIN_DIR)/
	$(Q)$(MAKE) -C $(KDIR) M=$(STANDIN_DIR) modules

$(BUILD)/selftests/%_test: selftests/unit/%_test.c $(MODEL_OBJECTS) $(TOOLS)/version
	@echo "  CC      $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(HARNESS_CFLAGS) $(CFLAGS) -o $@ $< $(MODEL_OBJECTS) -lm

WORKLOADS := build/selftests/verbs build/selftests/simverbs
build/selftests/verbs: selftests/workload/verbs.c
build/selftests/simverbs: $(SIMVERBS_C) selftests/simnic/queue_abi.h selftests/standin/abi.h
$(WORKLOADS):
	@echo "  CC      $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) -Wl,--as-needed -libverbs

NVML_STANDIN := build/selftests/nvml/libnvidia-ml.so.1
$(NVML_STANDIN): selftests/workload/nvml.c
	@echo "  CC      $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

include selftests/lab/debug.mk
include selftests/workload/trace.mk
include selftests/fuzz/fuzz.mk
include selftests/workload/history.mk
include selftests/scenarios/scenarios.mk
-include selftests/cluster/cluster.mk

unit-tests: $(UNIT_TESTS)

test-programs: all trace-workloads $(WORKLOADS) $(NVML_STANDIN) $(SERIES:%=lab-kmod-%) \
		$(SERIES:%=lab-simnic-%) $(SERIES:%=lab-standin-%) $(TOOLS)/version
	+@$(MAKE) BUILD=build/sanitized CFLAGS="$(SANITIZE)" LDFLAGS="$(REAL_VERBS)" all unit-tests

# ONLY=host or ONLY=6.12/traffic runs just those suites.
test:
	@scripts/install-deps build lab check
	+@$(MAKE) $(JOBS) test-programs
	@selftests/run $(ONLY)

# Every suite, whole and on both kernels.
.PHONY: test-long
test-long:
	@scripts/install-deps build lab check
	+@$(MAKE) $(JOBS) test-programs
	@LONG=1 selftests/run $(ONLY)

# Unpacked and not installed, since its package would start a service.
build/bench/usr/bin/prometheus-node-exporter:
	@mkdir -p build/bench
	cd build/bench && apt-get -qq download prometheus-node-exporter && dpkg-deb -x *.deb .

.PHONY: bench
bench:
	@scripts/install-deps build lab bench
	+@$(MAKE) $(JOBS) all trace-workloads $(WORKLOADS) lab-kmod-6.12 lab-simnic-6.12 \
		build/bench/usr/bin/prometheus-node-exporter
	@PYTHONPATH=selftests /usr/bin/python3 -B selftests/bench/trace_cost.py $(ONLY)
	@selftests/lab/run --icount --memory 8192 --timeout 7200 \
		env PYTHONPATH=selftests python3 -B selftests/bench/run.py $(ONLY)

# An hour on the guest's clock, which passes over the time in which nothing runs.
.PHONY: test-soak
test-soak:
	@scripts/install-deps build lab
	+@$(MAKE) $(JOBS) all $(WORKLOADS) lab-kmod-6.12 lab-simnic-6.12 $(TOOLS)/version
	@selftests/lab/run --icount --timeout 7200 \
		env PYTHONPATH=selftests python3 -B selftests/bench/soak.py

# On this machine's own adapters, or those that DEVICES names. It installs nothing.
.PHONY: test-hardware
test-hardware: all
	@PYTHONPATH=selftests python3 -B selftests/hardware/compare.py $(DEVICES)

# CAPTURES names a directory of copies of /sys from real machines, each as NAME/sys.
.PHONY: test-captures
test-captures: all $(TOOLS)/version
	@test -d "$(CAPTURES)" || { echo "usage: make test-captures CAPTURES=DIRECTORY" >&2; exit 2; }
	@CAPTURES="$(CAPTURES)" PYTHONPATH=selftests /usr/bin/python3 -B selftests/host/captures.py

KERNEL ?= 6.12
demo:
	@echo "[1/4] Checking packages"
	@scripts/install-deps build lab
	@echo "[2/4] Getting Debian's $(KERNEL) kernel and its YNL client into build/lab"
	+@$(MAKE) -s build/lab/$(KERNEL)/release $(TOOLS)/version
	@echo "[3/4] Building the module, the daemon and the CLI"
	+@$(MAKE) -s $(JOBS) all lab-kmod-$(KERNEL)
	@echo "[4/4] Booting two guests joined by Soft-RoCE"
	@selftests/lab/run --kernel $(KERNEL) --guests 2 selftests/demo/demo.sh

lint:
	@scripts/install-deps build lab check
	+@$(MAKE) $(JOBS) $(TOOLS)/version $(SERIES:%=build/lab/%/release)
	+@$(MAKE) $(JOBS) lint-warnings lint-format lint-scripts lint-checkpatch \
		$(SERIES:%=lint-sparse-%) $(patsubst %,lint-c/%,$(filter %.c,$(USER_C)))
	@echo "lint: clean"

lint-warnings:
	+@$(MAKE) -s --always-make all CPPFLAGS=-Werror

lint-format:
	clang-format --dry-run -Werror $(USER_C)

lint-scripts:
	shellcheck -x $(SHELL_SCRIPTS)
	/usr/bin/python3 -m flake8 --max-line-length 100 $(PYTHON)
	/usr/bin/python3 -m mypy --strict --cache-dir build/mypy --no-error-summary $(PYTHON)

lint-checkpatch:
	$(TOOLS)/scripts/checkpatch.pl --no-tree --quiet --file $(KERNEL_C)

# The kernel's own headers are not clean under every sparse, so only our files are judged.
lint-sparse-%: build/lab/%/release
	@echo "  SPARSE  $* (with W=1)"
	@rm -rf $(addsuffix /$(file <build/lab/$*/release),build/kmod build/simnic build/standin)
	@mkdir -p build/lint
	+@$(call for_series,$*) -s kmod simnic standin C=1 \
		>build/lint/$*.log 2>&1 || { cat build/lint/$*.log; exit 1; }
	@! grep -E 'build/(kmod|simnic|standin)/.*(warning|error):|sparse:|not found' build/lint/$*.log

# By default the analyzer follows 225,000 states in each function, which takes minutes.
lint-c/%:
	@echo "  TIDY    $*"
	$(Q)clang-tidy --quiet $* -- $(PROJECT_CFLAGS) $(HARNESS_CFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=20000
