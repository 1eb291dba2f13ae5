MANUAL_TESTS = \
	tests/manual/examples.sh \
	tests/manual/install.sh \
	tests/manual/interface.sh \
	tests/manual/lint.sh tests/manual/python.sh
SCRIPT_TESTS += $(MANUAL_TESTS)
EXTRA_DIST += $(MANUAL_TESTS) tests/manual/common.sh tests/manual/declarations.awk \
	tests/manual/examples.awk
