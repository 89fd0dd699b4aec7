# Installing, and the source tarball.
PREFIX ?= /usr/local
OBJCOPY ?= objcopy
DIST_NAME := shardd-$(VERSION)

# One object in which only the public functions stay global, so that no other name can clash with a user's.
$(BUILD)/libshardd.a: $(CORE_OBJECTS)
	@echo "AR $@"
	@$(LD) -r $^ -o $(BUILD)/libshardd.o
	@$(OBJCOPY) --wildcard --keep-global-symbol='shardd_*' $(BUILD)/libshardd.o
	@rm -f $@ && $(AR) qcs $@ $(BUILD)/libshardd.o

.PHONY: install uninstall dist test-install
install: $(BUILD)/shardd $(BUILD)/libshardd.a
	@sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' deploy/shardd.pc.in >$(BUILD)/shardd.pc
	install -D $(BUILD)/shardd '$(DESTDIR)$(PREFIX)/bin/shardd'
	install -D -m 644 $(BUILD)/libshardd.a '$(DESTDIR)$(PREFIX)/lib/libshardd.a'
	install -D -m 644 core/shardd.h '$(DESTDIR)$(PREFIX)/include/shardd.h'
	install -D -m 644 $(BUILD)/shardd.pc '$(DESTDIR)$(PREFIX)/lib/pkgconfig/shardd.pc'

uninstall:
	rm -f $(foreach file,bin/shardd lib/libshardd.a include/shardd.h lib/pkgconfig/shardd.pc,'$(DESTDIR)$(PREFIX)/$(file)')

# The last commit, as build/shardd-VERSION.tar.gz.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST_NAME)/ --output=$(BUILD)/$(DIST_NAME).tar.gz HEAD

test-install: dist
	tests/deploy/install.sh $(BUILD)/$(DIST_NAME).tar.gz
