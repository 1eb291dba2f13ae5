EXTRA_PROGRAMS += bench/amqp/compare
CLEANFILES += bench/amqp/compare$(EXEEXT)
bench_amqp_compare_SOURCES = bench/amqp/client.h bench/amqp/main.c bench/amqp/plain.c bench/support.c bench/support.h
bench_amqp_compare_CPPFLAGS = $(LIB_CPPFLAGS) -iquote $(srcdir)/bench $(AMQP_CFLAGS)
bench_amqp_compare_LDADD = lib/libcreel-amqp.la lib/libcreel.la $(AMQP_LIBS)
bench_amqp_compare_LDFLAGS = $(LINK_IN_PLACE)

.PHONY: bench-amqp
bench-amqp: require-amqp bench/amqp/compare$(EXEEXT)
	$(AM_V_at)sh $(srcdir)/build-aux/install-broker.sh
	$(AM_V_at)sh $(srcdir)/build-aux/broker.sh run 1 bench/amqp/compare
