PACKAGE_TESTS = tests/package/bootstrap.sh tests/package/headers.sh tests/package/install.sh \
	tests/package/layers.sh tests/package/symbols.sh
SCRIPT_TESTS += $(PACKAGE_TESTS)
EXTRA_DIST += $(PACKAGE_TESTS) tests/package/common.sh tests/package/release-1.0.sh tests/package/consumer.sh \
	tests/package/consumer/CMakeLists.txt tests/package/consumer/amqp.c tests/package/consumer/main.c

check-1.0: require-check lib/libcreel.la lib/libcore.la
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/package/release-1.0.sh || test $$? = 77

.PHONY: check-1.0
