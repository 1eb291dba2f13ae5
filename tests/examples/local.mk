EXAMPLE_TESTS = tests/examples/cachesim.sh tests/examples/connection.sh tests/examples/crawler.sh \
	tests/examples/policy_patterns.sh tests/examples/policy_traces.sh tests/examples/resolver.sh \
	tests/examples/sessions.sh tests/examples/wordfreq.sh tests/examples/wordfreq_corpus.sh
if HAVE_LIBUV
EXAMPLE_TESTS += tests/examples/eventloop.sh
endif
if HAVE_ZLIB
EXAMPLE_TESTS += tests/examples/pgzip.sh
endif
SCRIPT_TESTS += $(EXAMPLE_TESTS)
EXTRA_DIST += $(EXAMPLE_TESTS) tests/examples/common.sh
