PACKAGE_TESTS = tests/package/bootstrap.sh tests/package/headers.sh tests/package/install.sh \
	tests/package/symbols.sh
SCRIPT_TESTS += $(PACKAGE_TESTS)
EXTRA_DIST += $(PACKAGE_TESTS) tests/package/common.sh tests/package/layers.sh tests/package/consumer.sh \
	tests/package/consumer/CMakeLists.txt tests/package/consumer/main.c
