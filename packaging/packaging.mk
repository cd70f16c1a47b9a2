# SPDX-License-Identifier: GPL-2.0
# Installing, and the packages, which are made from what the install targets put in place.

VERSION := $(file <VERSION)
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
SYSUSERS = $(PREFIX)/lib/sysusers.d/rdmascope.conf
PACKAGES := build/packages
PACKAGE_WORK := $(abspath build/packaging)
MAINTAINER = $(shell sed -n 's/^Maintainer: //p' packaging/debian/control)
DATE = LC_ALL=C date -u $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH}

FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@VERSION@|$(VERSION)|g' -e 's|@KVER@|$(KVER)|g' \
	-e 's|@NAME@|$(KMOD_PACKAGE)|g' -e 's|@MAINTAINER@|$(MAINTAINER)|g' \
	-e "s|@DATE@|$$($(DATE) '+%a %b %d %Y')|"

# install_filled_in TEMPLATE MODE DESTINATION
install_filled_in = $(FILL_IN) $(1) | install -D -m $(2) /dev/stdin $(3)

# Each package of the module has a name of its own for this, so that several can be installed.
MODPROBE_FILE ?= /lib/modprobe.d/rdmascope.conf

.PHONY: install install-settings install-kmod install-dkms uninstall dist deb rpm deb-kmod \
	rpm-kmod stage-kmod image

install: all
	install -D $(BUILD)/rdmascoped $(DESTDIR)$(PREFIX)/sbin/rdmascoped
	install -D $(BUILD)/rdmascope $(DESTDIR)$(PREFIX)/bin/rdmascope
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/rdmascope $(BUILD)/librdmascope-trace.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include include/rdmascope.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/rdmascope include/rdmascope.yaml \
		packaging/rdmascoped.conf
	for file in $(wildcard packaging/prometheus/*.y*ml packaging/grafana/*.json); do \
		install -D -m 644 $$file $(DESTDIR)$(PREFIX)/share/rdmascope/$${file#*/} || exit; \
	done
	install -D -t $(DESTDIR)$(PREFIX)/libexec/rdmascope packaging/slurm/slurm-hook
	$(call install_filled_in,packaging/systemd/rdmascoped.service.in,644,\
		$(DESTDIR)$(UNITDIR)/rdmascoped.service)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) packaging/systemd/rdmascoped.socket
	install -D -m 644 packaging/systemd/udev.rules $(DESTDIR)$(UDEVDIR)/90-rdmascope.rules
	install -D -m 644 packaging/systemd/sysusers.conf $(DESTDIR)$(SYSUSERS)
ifeq ($(DESTDIR)$(shell id -u),0)
	-systemd-sysusers $(abspath $(SYSUSERS))
	test ! -d /run/systemd/system || systemctl daemon-reload
endif

# For the packages, whose managers keep an edited file.
install-settings:
	install -D -m 644 -t $(DESTDIR)/etc/rdmascope packaging/rdmascoped.conf

# Stripping would drop a signature, so it comes first.
INSTALLED_KMOD = $(DESTDIR)/lib/modules/$(KVER)/updates/rdmascope.ko
install-kmod: kmod
	install -D -m 644 $(KMOD_DIR)/rdmascope.ko $(INSTALLED_KMOD)
	install -D -m 644 packaging/module/modprobe.conf $(DESTDIR)$(MODPROBE_FILE)
	$(if $(SIGN_KEY)$(STRIP_KMOD),strip --strip-debug $(INSTALLED_KMOD))
	$(if $(SIGN_KEY),$(KDIR)/scripts/sign-file sha256 '$(SIGN_KEY)' \
		'$(or $(SIGN_CERT),$(SIGN_KEY))' $(INSTALLED_KMOD))
	$(if $(DESTDIR),,depmod $(KVER))

DKMS_DIR = $(DESTDIR)/usr/src/rdmascope-$(VERSION)
install-dkms:
	install -D -m 644 -t $(DKMS_DIR) Kbuild VERSION
	install -D -m 644 -t $(DKMS_DIR)/include include/*.h
	install -D -m 644 -t $(DKMS_DIR)/kmod kmod/*.[ch] kmod/*.mk
	install -D -t $(DKMS_DIR)/scripts scripts/kernel-features scripts/rdma-stack
	$(call install_filled_in,packaging/dkms/dkms.conf.in,644,$(DKMS_DIR)/dkms.conf)
	install -D -m 644 packaging/module/modprobe.conf $(DESTDIR)/lib/modprobe.d/rdmascope-dkms.conf

# Removes what an installation into an empty directory has. Settings, history and the user stay.
uninstall: all
	@rm -rf $(PACKAGE_WORK)/installed
	+@$(MAKE) -s --old-file=all install DESTDIR=$(PACKAGE_WORK)/installed >/dev/null
	find $(PACKAGE_WORK)/installed ! -type d -printf '$(DESTDIR)/%P\0' | xargs -0 rm -f
	rm -rf $(PACKAGE_WORK)/installed $(addprefix $(DESTDIR)$(PREFIX)/,$(addsuffix /rdmascope,\
		lib libexec share))
	rm -f $(INSTALLED_KMOD) $(DESTDIR)$(MODPROBE_FILE)
	$(if $(DESTDIR),,-depmod $(KVER))

# The packages are built from this, so that nothing of another build gets into them.
SOURCE_NAME := rdmascope-$(VERSION)
TARBALL := $(PACKAGES)/$(SOURCE_NAME).tar.gz
SOURCES := CHANGELOG.md Kbuild LICENSE Makefile README.md VERSION daemon docs include kmod packaging \
	scripts selftests
dist:
	@mkdir -p $(PACKAGES)
	tar -czf $(TARBALL) --owner=0 --group=0 --mode=u+w,go-w,a+rX --sort=name \
		--exclude=__pycache__ --transform='s|^|$(SOURCE_NAME)/|S' $(SOURCES)

DEB_DIR := $(PACKAGE_WORK)/deb/$(SOURCE_NAME)
deb: dist
	@scripts/install-deps build deb
	rm -rf $(dir $(DEB_DIR)) && mkdir -p $(dir $(DEB_DIR))
	tar -xf $(TARBALL) -C $(dir $(DEB_DIR))
	cp -r $(DEB_DIR)/packaging/debian $(DEB_DIR)/
	printf 'rdmascope (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
		$(VERSION) '$(MAINTAINER)' "$$($(DATE) -R)" >$(DEB_DIR)/debian/changelog
	cd $(DEB_DIR) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	cp $(dir $(DEB_DIR))rdmascope*_$(VERSION)_* $(PACKAGES)/

# Debian's rpm has no record of what is installed, and install-deps has seen to that.
RPMBUILD = MAKEFLAGS= rpmbuild $(if $(wildcard /etc/debian_version),--nodeps) \
	--define '_topdir $(PACKAGE_WORK)/rpm' --define '_sourcedir $(abspath $(PACKAGES))' \
	--define '_rpmdir $(abspath $(PACKAGES))' --define '_srcrpmdir $(abspath $(PACKAGES))' \
	--define 'packager $(MAINTAINER)' \
	--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm'
RPM_DEPS = $(if $(wildcard /etc/debian_version),scripts/install-deps $(1))

rpm: dist
	@$(call RPM_DEPS,build rpm)
	$(call install_filled_in,packaging/rpm/rdmascope.spec.in,644,$(PACKAGE_WORK)/rdmascope.spec)
	$(RPMBUILD) -ba $(PACKAGE_WORK)/rdmascope.spec

# A package's name may have no capital and, for Debian, no underscore.
KMOD_PACKAGE = rdmascope-modules-$(shell echo '$(KVER)' | tr A-Z_ a-z-)
KMOD_ROOT = $(PACKAGE_WORK)/$(KMOD_PACKAGE)
stage-kmod:
	@mkdir -p $(PACKAGES) && rm -rf $(KMOD_ROOT)
	+$(MAKE) $(JOBS) install-kmod DESTDIR=$(KMOD_ROOT) STRIP_KMOD=1 \
		MODPROBE_FILE=/lib/modprobe.d/$(KMOD_PACKAGE).conf

deb-kmod: stage-kmod
	install -D -m 644 -t $(KMOD_ROOT)/usr/share/doc/$(KMOD_PACKAGE) packaging/debian/copyright
	$(call install_filled_in,packaging/module/postinst.in,755,$(KMOD_ROOT)/DEBIAN/postinst)
	$(call install_filled_in,packaging/module/postrm.in,755,$(KMOD_ROOT)/DEBIAN/postrm)
	$(FILL_IN) -e "s|@ARCH@|$$(dpkg --print-architecture)|" packaging/module/control.in \
		>$(KMOD_ROOT)/DEBIAN/control
	dpkg-deb --root-owner-group --build $(KMOD_ROOT) $(PACKAGES)

rpm-kmod: stage-kmod
	@$(call RPM_DEPS,rpm)
	$(call install_filled_in,packaging/module/module.spec.in,644,$(KMOD_ROOT).spec)
	$(RPMBUILD) --define 'staged $(KMOD_ROOT)' -bb $(KMOD_ROOT).spec

image: deb
	@scripts/install-deps image
	packaging/kubernetes/make-image \
		$(PACKAGES)/rdmascope_$(VERSION)_$$(dpkg --print-architecture).deb \
		$(PACKAGES)/$(SOURCE_NAME).oci.tar

-include selftests/packages/packages.mk
