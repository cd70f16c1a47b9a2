# SPDX-License-Identifier: GPL-2.0
PREFIX ?= /usr/local
KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
CFLAGS ?= -O2 -g -flto=auto -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
BUILD ?= build

MAKEFLAGS += --no-print-directory
JOBS := -j$(shell nproc)
Q := $(if $(V),,@)

DAEMON_PACKAGES := libsystemd libnl-genl-3.0 libmicrohttpd json-c inih libibmad libibverbs \
	sqlite3 libzstd
CLI_PACKAGES := libcurl json-c smartcols libibverbs ncursesw

# Expanded late, since `make demo` and `make test` install pkg-config first.
PACKAGE_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(DAEMON_PACKAGES) $(CLI_PACKAGES)))
DAEMON_LIBS = $(shell pkg-config --libs $(DAEMON_PACKAGES)) -pthread -lm
CLI_LIBS = $(shell pkg-config --libs $(CLI_PACKAGES)) -pthread -lm
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DRDMASCOPE_VERSION=\"$(file <VERSION)\" \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow -Wmissing-prototypes \
	-Idaemon -Iinclude $(PACKAGE_CFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
SHARED_SOURCES := daemon/util.c daemon/histogram.c daemon/intern.c
# `rdmascope replay` runs the daemon's own model, rules and views.
REPLAY_SOURCES := $(wildcard daemon/history/*.c daemon/model/*.c daemon/model/*/*.c \
	daemon/diagnose/*.c $(addprefix daemon/export/,view*.c *_view.c metrics*.c *json.c))
CLI_SOURCES := $(wildcard daemon/cli/*.c daemon/probe/*.c) daemon/export/trace_format.c \
	$(REPLAY_SOURCES) $(SHARED_SOURCES)
DAEMON_SOURCES := $(filter-out daemon/cli/% daemon/trace/% daemon/history/read%, \
	$(wildcard daemon/*.c daemon/*/*.c daemon/*/*/*.c))

.PHONY: all deps kmod clean
all: $(BUILD)/rdmascoped $(BUILD)/rdmascope $(BUILD)/librdmascope-trace.so

include daemon/trace/trace.mk
include docs/man/manual.mk

$(BUILD)/rdmascoped: $(call objects,$(DAEMON_SOURCES))
	@echo "  LD      $@"
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS)

$(BUILD)/rdmascope: $(call objects,$(CLI_SOURCES))
	@echo "  LD      $@"
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

$(BUILD)/obj/%.o: %.c VERSION
	@echo "  CC      $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

deps:
	@scripts/install-deps build

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
KMOD_DIR = $(abspath build/kmod/$(KVER))
kmod:
	@test -e $(KDIR)/Makefile || \
		{ echo "no kernel headers in $(KDIR): install linux-headers-$(KVER)" >&2; exit 1; }
	@mkdir -p $(KMOD_DIR)/kmod
	@find $(KMOD_DIR) -xtype l -delete
	@ln -sfr Kbuild VERSION include $(KMOD_DIR)/
	@ln -sfr kmod/*.[ch] $(KMOD_DIR)/kmod/
	$(Q)$(MAKE) -C $(KDIR) M=$(KMOD_DIR) modules

include packaging/packaging.mk

# Leaves the lab's kernels, which take the longest to get back.
clean:
	rm -rf $(filter-out build/lab,$(wildcard build/*))

-include selftests/selftests.mk
