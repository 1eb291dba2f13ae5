# The checks beyond `make check`. Those that need another compiler or other flags build in variants/.
EXTRA_DIST += build-aux/abi build-aux/abi.sh build-aux/configure-variant.sh build-aux/install-tools.sh \
	build-aux/lint.sh

VARIANT = $@
CONFIGURE_VARIANT = env MAKE='$(MAKE)' sh $(srcdir)/build-aux/configure-variant.sh '$(abs_srcdir)' $(VARIANT) \
	--disable-shared --enable-werror=$(enable_werror)
IN_VARIANT = --no-print-directory -C variants/$(VARIANT)

# The checks share one build for each sanitizer, which their VARIANT names. Several may run at once, so they take
# turns to build. The goals follow this.
SANITIZERS_asan = address,undefined
SANITIZERS_tsan = thread
BUILD_SANITIZED = mkdir -p variants && flock variants/$(VARIANT).lock $(CONFIGURE_VARIANT) CC='$(CC)' CXX=no \
	CFLAGS='-O1 -g1 -fsanitize=$(SANITIZERS_$(VARIANT)) -fno-sanitize-recover=all' && \
	flock variants/$(VARIANT).lock $(MAKE) $(IN_VARIANT)

clean-local: clean-variants
clean-variants:
	rm -rf variants

.PHONY: clean-variants

# Detectors

DETECTOR = $(@:check-%=%)
DETECT = $(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/detectors

check-helgrind check-drd check-memcheck: all unit-tests
	$(AM_V_at)$(DETECT)/user.sh $(DETECTOR)
	$(AM_V_at)$(DETECT)/suite.sh $(DETECTOR) $(UNIT_TESTS)

check-tsan check-asan: VARIANT = $(DETECTOR)
check-tsan check-asan: all require-check
	$(AM_V_at)$(DETECT)/user.sh $(DETECTOR)
	+$(AM_V_at)$(BUILD_SANITIZED) unit-tests
	$(AM_V_at)$(MAKE) $(IN_VARIANT) run-sanitized DETECTOR=$(DETECTOR)

run-sanitized: unit-tests
	$(AM_V_at)$(DETECT)/suite.sh $(DETECTOR) $(UNIT_TESTS)

.PHONY: check-helgrind check-drd check-memcheck check-tsan check-asan run-sanitized

# Other compilers and platforms

check-clang:
	$(AM_V_at)$(CONFIGURE_VARIANT) CC=clang CXX=clang++ CFLAGS=-O1 CXXFLAGS=-O0
	$(AM_V_at)$(MAKE) $(IN_VARIANT) all check-programs run-unit-tests bench-smoke

check-platforms: check-musl check-i686 check-aarch64 check-fallbacks check-pthread-mutex

# libtool keeps -static for itself, but passes --static on. The native Check and libuv are of no use here.
check-musl: PLATFORM = CC=musl-gcc
check-i686: PLATFORM = --host=i686-linux-gnu CC=i686-linux-gnu-gcc
check-aarch64: PLATFORM = --host=aarch64-linux-gnu CC=aarch64-linux-gnu-gcc
check-aarch64: EMULATOR = qemu-aarch64
check-musl check-i686 check-aarch64:
	$(AM_V_at)$(CONFIGURE_VARIANT) --build=$(build) $(PLATFORM) CFLAGS=-O2 LDFLAGS=--static CXX=no PKG_CONFIG=false
	$(AM_V_at)$(MAKE) $(IN_VARIANT) run-portable-tests EMULATOR='$(EMULATOR)'

run-portable-tests: all tests/proof/soak$(EXEEXT) $(PORTABLE_TESTS)
	@for program in $(PORTABLE_TESTS); do $(EMULATOR) ./$$program || exit; done
	@$(AM_TESTS_ENVIRONMENT) export EXAMPLE_RUNNER='$(EMULATOR)' CREEL_CORPUS=; \
	for test in $(EXAMPLE_TESTS); do echo "$(CC): $$test"; sh $(srcdir)/$$test || test $$? = 77 || exit 1; done
	$(EMULATOR) tests/proof/soak --seconds 2

# Mailboxes and the allocation sweep need fork and descriptors. Wine keeps its files in the variant's folder.
WINDOWS_TESTS = $(addsuffix .exe,$(filter-out tests/mailbox/% tests/amqp/% %/sweep,$(UNIT_TESTS)))
check-windows:
	$(AM_V_at)$(CONFIGURE_VARIANT) --build=$(build) --host=x86_64-w64-mingw32 CC=x86_64-w64-mingw32-gcc-posix \
		CFLAGS=-O1 LDFLAGS=--static CXX=no PKG_CONFIG=false
	$(AM_V_at)$(MAKE) $(IN_VARIANT) run-under-wine

run-under-wine: $(WINDOWS_TESTS)
	@export WINEPREFIX='$(abs_builddir)/wine' WINEDEBUG=-all; status=0; \
	for program in $(WINDOWS_TESTS); do wine $$program || status=1; done; wineserver --kill; exit $$status

# The code for other systems, built on Linux.
check-fallbacks:
	$(AM_V_at)$(CONFIGURE_VARIANT) --enable-portable --without-amqp CC='$(CC)' CFLAGS=-O1
	$(AM_V_at)$(MAKE) $(IN_VARIANT) run-unit-tests run-short-soak

check-pthread-mutex:
	$(AM_V_at)$(CONFIGURE_VARIANT) --disable-fast-mutex --without-amqp CC='$(CC)' CXX=no CFLAGS=-O0
	$(AM_V_at)$(MAKE) $(IN_VARIANT) run-unit-tests run-short-soak \
		UNIT_TESTS='tests/sync/unit tests/coord/unit tests/sequence/unit'

run-short-soak: tests/proof/soak$(EXEEXT)
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/proof/soak.sh

.PHONY: check-clang check-platforms check-musl check-i686 check-aarch64 check-fallbacks run-portable-tests \
	check-pthread-mutex run-short-soak check-windows run-under-wine

# Coverage

# libcreel-amqp is left out, because most of it runs only against a broker.
coverage:
	$(AM_V_at)$(CONFIGURE_VARIANT) --without-amqp CC=gcc CFLAGS='-O0 --coverage -fprofile-update=atomic'
	$(AM_V_at)find variants/$@ -name '*.gcda' -exec rm {} +
	$(AM_V_at)$(MAKE) $(IN_VARIANT) report-coverage

report-coverage: run-unit-tests $(PROOF_TESTS)
	@for program in $(PROOF_TESTS); do ./$$program || exit; done
	$(AM_V_at)mkdir -p html
	$(AM_V_at)root=$$(cd $(srcdir) && pwd -P) && gcovr --root "$$root" --filter "$$root/lib/" --txt - \
		--print-summary --html-details html/index.html --fail-under-line 95 --fail-under-branch 90 lib

.PHONY: coverage report-coverage

# ABI

ABI = CC='$(CC)' sh $(srcdir)/build-aux/abi.sh $(srcdir)
SHARED_OBJECTS = $$(printf '%s\n' $(lib_LTLIBRARIES) | sed 's|\([^/]*\)\.la$$|.libs/\1.so|')

check-abi: $(lib_LTLIBRARIES)
	$(AM_V_at)$(ABI) check $(SHARED_OBJECTS)

# Once for each release, when its version is in configure.ac and its interface is final.
abi-baseline: $(lib_LTLIBRARIES)
	$(AM_V_at)$(ABI) freeze $$(echo $(VERSION) | cut -d . -f 1,2) $(SHARED_OBJECTS)

.PHONY: check-abi abi-baseline

# Lint

LINT = sh $(srcdir)/build-aux/lint.sh $(srcdir)

lint:
	$(AM_V_at)$(MAKE) --no-print-directory -k lint-style lint-tidy

lint-style:
	$(AM_V_at)$(LINT) style

# A file that this build leaves out, for lack of an optional package, could not be parsed.
lint-tidy:
	$(AM_V_at)UNBUILT='$(filter-out $(SOURCES),$(DIST_SOURCES))' \
		$(LINT) tidy $(DEFS) $(DEFAULT_INCLUDES) $(TEST_CPPFLAGS) $(LIBUV_CFLAGS) $(AMQP_CFLAGS) $(BENCH_LINT_FLAGS)

format:
	$(AM_V_at)$(LINT) format

.PHONY: lint lint-style lint-tidy format
