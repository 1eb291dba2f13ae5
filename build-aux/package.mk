# What lets other projects find the installed library.
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = creel.pc

cmakedir = $(libdir)/cmake/creel
nodist_cmake_DATA = creel-config.cmake creel-config-version.cmake
CMAKE_TEMPLATES = build-aux/creel-config.cmake.in build-aux/creel-config-version.cmake.in
CLEANFILES += $(nodist_cmake_DATA)
EXTRA_DIST += $(CMAKE_TEMPLATES)

# Made here, because configure leaves ${prefix} unexpanded in the directories.
$(nodist_cmake_DATA): Makefile $(CMAKE_TEMPLATES)
	$(AM_V_GEN)sed -e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' \
		-e 's|@VERSION[@]|$(VERSION)|' -e 's|@POINTER_SIZE[@]|$(POINTER_SIZE)|' \
		-e 's|@AMQP_LIBS[@]|$(AMQP_LIBS)|' $(srcdir)/build-aux/$@.in >$@

uninstall-hook: uninstall-directories
uninstall-directories:
	rmdir '$(DESTDIR)$(cmakedir)' '$(DESTDIR)$(typedincludedir)' '$(DESTDIR)$(pkgincludedir)' 2>/dev/null || true

.PHONY: uninstall-directories
