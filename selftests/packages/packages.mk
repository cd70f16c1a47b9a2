# SPDX-License-Identifier: GPL-2.0
# The packages and the image, in guests that boot Debian 12 with systemd.

build/package-tests/root.img: selftests/packages/make-root build/lab/6.1/release
	@mkdir -p $(@D)
	$< $@

# ONLY=slurm or ONLY="lint service" runs just those suites.
.PHONY: test-packages
test-packages:
	@scripts/install-deps build lab deb rpm image package-tests
	+@$(MAKE) $(JOBS) build/package-tests/root.img $(TOOLS)/version $(WORKLOADS) $(NVML_STANDIN) \
		lab-simnic-6.1 lab-standin-6.1
	+@$(call for_series,6.1) deb rpm deb-kmod rpm-kmod image
	@MAKEFLAGS= selftests/packages/run $(ONLY)
