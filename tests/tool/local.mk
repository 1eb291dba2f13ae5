TOOL_TESTS = tests/tool/commands.sh tests/tool/dead.sh tests/tool/files.sh tests/tool/get.sh tests/tool/kills.sh \
	tests/tool/owners.sh tests/tool/put.sh tests/tool/signals.sh tests/tool/supervised.sh tests/tool/work.sh
SCRIPT_TESTS += $(TOOL_TESTS)
EXTRA_DIST += $(TOOL_TESTS) tests/tool/common.sh
# These need a broker, so `make check-amqp` runs them.
EXTRA_DIST += tests/tool/broker.sh tests/tool/outage.sh

TOOL_HELPERS = tests/tool/at-call tests/tool/over-socket
check_PROGRAMS += $(TOOL_HELPERS)
tests_tool_at_call_SOURCES = tests/tool/at_call.c
tests_tool_over_socket_SOURCES = tests/tool/over_socket.c
