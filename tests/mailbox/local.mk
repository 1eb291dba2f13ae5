# What the unit tests share with the programs below, which need no Check and so run on every platform.
check_LTLIBRARIES += tests/mailbox/libsamples.la
tests_mailbox_libsamples_la_SOURCES = tests/mailbox/messages.h tests/mailbox/samples.c tests/mailbox/samples.h \
	tests/mailbox/scratch.c tests/mailbox/scratch.h tests/mailbox/standalone.h
MAILBOX_INCLUDES = $(LIB_CPPFLAGS) -iquote $(srcdir)/tests
tests_mailbox_libsamples_la_CPPFLAGS = $(MAILBOX_INCLUDES)

UNIT_TESTS += tests/mailbox/unit
tests_mailbox_unit_SOURCES = \
	tests/mailbox/backend.h tests/mailbox/contract.c tests/mailbox/cuts.c tests/mailbox/disk.c \
	tests/mailbox/disk.h tests/mailbox/file.c tests/mailbox/fixture.c tests/mailbox/fixture.h \
	tests/mailbox/inspect.c tests/mailbox/maintain.c tests/mailbox/model.c tests/mailbox/opening.c \
	tests/mailbox/retries.c tests/mailbox/stored.c tests/mailbox/syncs.c tests/mailbox/waits.c
tests_mailbox_unit_CPPFLAGS = $(TEST_CPPFLAGS) -DSTORED_FILES='"$(abs_srcdir)/tests/mailbox/data"'
tests_mailbox_unit_LDADD = tests/mailbox/libsamples.la $(TEST_LDADD)
tests_mailbox_unit_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=creel_futex_wait,--wrap=creel_futex_wake \
	-Wl,--wrap=creel_nap,--wrap=creel_os_would_conflict,--wrap=geteuid \
	-Wl,--wrap=fstatfs64,--wrap=fsync,--wrap=ftruncate64,--wrap=linkat,--wrap=mmap64,--wrap=msync \
	-Wl,--wrap=posix_fallocate64,--wrap=pwrite64

EXPLORER_SOURCES += tests/mailbox/scenarios.c
SOAK_SOURCES += tests/mailbox/soak.c

MAILBOX_TRIALS = tests/mailbox/damage tests/mailbox/kills tests/mailbox/steps
MAILBOX_LIBS = tests/mailbox/libsamples.la lib/libcore.a
check_PROGRAMS += $(MAILBOX_TRIALS)
tests_mailbox_damage_SOURCES = tests/mailbox/damage.c tests/support/require.c
tests_mailbox_damage_CPPFLAGS = $(MAILBOX_INCLUDES)
tests_mailbox_damage_LDADD = $(MAILBOX_LIBS)
tests_mailbox_kills_SOURCES = tests/mailbox/kills.c tests/support/require.c
tests_mailbox_kills_CPPFLAGS = $(MAILBOX_INCLUDES)
tests_mailbox_kills_LDADD = $(MAILBOX_LIBS)
tests_mailbox_steps_SOURCES = tests/mailbox/steps.c tests/support/require.c
tests_mailbox_steps_CPPFLAGS = $(MAILBOX_INCLUDES)
tests_mailbox_steps_LDADD = $(MAILBOX_LIBS)
# Binding a symbol on first use would add thousands of instructions to step through.
tests_mailbox_steps_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now

MAILBOX_TESTS = tests/mailbox/readme.sh tests/mailbox/share.sh tests/mailbox/trials.sh
SCRIPT_TESTS += $(MAILBOX_TESTS)
EXTRA_DIST += $(MAILBOX_TESTS) tests/mailbox/bugs.txt tests/mailbox/common.sh tests/mailbox/data \
	tests/mailbox/ext4.sh tests/mailbox/fuzz.c

# The long runs. CI gives them smaller numbers.
KILLS = 10000
DAMAGED_FILES = 100000
FUZZ_SECONDS = 60

check-mailbox-kills: tests/mailbox/kills$(EXEEXT)
	$(AM_V_at)tests/mailbox/kills $(KILLS)

check-mailbox-steps: tests/mailbox/steps$(EXEEXT)
	$(AM_V_at)tests/mailbox/steps 1

check-mailbox-ext4: all
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/mailbox/ext4.sh || test $$? = 77

# These two compile only what a mailbox needs, which is much quicker than configuring another build.
MAILBOX_SANITIZED = -std=c11 -pthread -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	$(DEFS) $(DEFAULT_INCLUDES) $(MAILBOX_INCLUDES) $(srcdir)/lib/base/*.c $(srcdir)/lib/sync/*.c \
	$(srcdir)/lib/mailbox/*.c $(srcdir)/lib/store/sort.c $(srcdir)/lib/item/status.c \
	$(srcdir)/tests/support/require.c $(srcdir)/tests/mailbox/scratch.c

check-mailbox-damage:
	$(AM_V_at)$(MKDIR_P) variants
	$(AM_V_at)$(CC) $(MAILBOX_SANITIZED) $(srcdir)/tests/mailbox/samples.c $(srcdir)/tests/mailbox/damage.c \
		-o variants/mailbox-damage
	$(AM_V_at)ASAN_OPTIONS=hard_rss_limit_mb=512:max_allocation_size_mb=1 variants/mailbox-damage $(DAMAGED_FILES)

check-mailbox-fuzz:
	$(AM_V_at)$(MKDIR_P) variants/mailbox-corpus
	$(AM_V_at)clang -fsanitize=fuzzer $(MAILBOX_SANITIZED) $(srcdir)/tests/mailbox/fuzz.c -o variants/mailbox-fuzz
	$(AM_V_at)variants/mailbox-fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=8000 -timeout=60 -malloc_limit_mb=64 \
		-verbosity=0 -print_final_stats=1 -artifact_prefix=variants/ \
		variants/mailbox-corpus $(srcdir)/tests/mailbox/data

# A 32-bit build makes other stores, so it is stepped too.
check-mailbox-sharing: all check-musl check-i686 check-aarch64
	$(AM_V_at)$(MAKE) --no-print-directory -C variants/check-i686 tests/mailbox/steps
	$(AM_V_at)variants/check-i686/tests/mailbox/steps || test $$? = 77
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/mailbox/share.sh \
		$(abs_builddir)/variants/check-musl/tools/creel-mailbox \
		$(abs_builddir)/variants/check-i686/tools/creel-mailbox \
		'qemu-aarch64 $(abs_builddir)/variants/check-aarch64/tools/creel-mailbox'

.PHONY: check-mailbox-kills check-mailbox-steps check-mailbox-ext4 check-mailbox-damage check-mailbox-fuzz \
	check-mailbox-sharing
