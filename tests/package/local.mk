PACKAGE_TESTS = tests/package/bootstrap.sh tests/package/headers.sh tests/package/install.sh \
	tests/package/layers.sh tests/package/symbols.sh
SCRIPT_TESTS += $(PACKAGE_TESTS)
EXTRA_DIST += $(PACKAGE_TESTS) tests/package/common.sh tests/package/consumer.sh \
	tests/package/plugin.c tests/package/plugin_host.c tests/package/releases.sh tests/package/routes.sh \
	tests/package/systems.sh \
	tests/package/consumer/CMakeLists.txt tests/package/consumer/amqp.c tests/package/consumer/main.c

check-releases: all
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/package/releases.sh || test $$? = 77

check-systems: amalgamation
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/package/systems.sh || test $$? = 77

check-routes: all amalgamation
	$(AM_V_at)rm -rf variants/routes && mkdir -p variants/routes
	$(AM_V_at)$(MAKE) -s distdir distdir=variants/routes/source
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/package/routes.sh '$(abs_builddir)/variants/routes/source'

# The unit tests, linked with creel.c in place of the library. The linker's --wrap reaches only calls to an
# undefined name, so each function that a test wraps is defined under another name, with its own as an alias.
AMALGAMATED = variants/amalgamation
AMALGAMATED_TESTS = $(addsuffix -amalgamated,$(filter %/unit %/sweep,$(filter-out tests/amqp/%,$(UNIT_TESTS))))
CLEANFILES += $(AMALGAMATED_TESTS)
check-amalgamation: amalgamation unit-tests
	$(AM_V_at)mkdir -p $(AMALGAMATED)
	$(AM_V_at)grep -o '[-]wrap=creel_[a-z_]*' Makefile | cut -d = -f 2 | sort -u >$(AMALGAMATED)/wrapped
	$(AM_V_at)sed 's|.*|& = defined_&;|' $(AMALGAMATED)/wrapped >$(AMALGAMATED)/aliases.ld
	$(AM_V_at)sed -z -E "s/\b($$(paste -s -d '|' $(AMALGAMATED)/wrapped))(\([^;{]*\)\n\{)/defined_\1\2/g" \
		amalgamation/creel.c >$(AMALGAMATED)/creel.c
	$(AM_V_at)$(CC) -std=c11 -O1 -DCREEL_ASSERTIONS -Iamalgamation -c $(AMALGAMATED)/creel.c -o $(AMALGAMATED)/creel.o
	$(AM_V_at)rm -f $(AMALGAMATED_TESTS)
	$(AM_V_at)$(MAKE) --no-print-directory EXEEXT=-amalgamated $(AMALGAMATED_TESTS) \
		TEST_LDADD='tests/libharness.la $(AMALGAMATED)/creel.o -Wl,$(AMALGAMATED)/aliases.ld $(CHECK_LIBS)'
	@for program in $(AMALGAMATED_TESTS); do ./$$program || exit; done

.PHONY: check-releases check-systems check-routes check-amalgamation
