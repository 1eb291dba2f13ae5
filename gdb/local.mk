gdbscriptdir = $(pkgdatadir)/gdb
dist_gdbscript_DATA = gdb/creel-gdb.py
gdbpackagedir = $(gdbscriptdir)/creel_gdb
dist_gdbpackage_DATA = gdb/creel_gdb/__init__.py gdb/creel_gdb/coordination.py gdb/creel_gdb/keyed.py \
	gdb/creel_gdb/memory.py gdb/creel_gdb/sequences.py gdb/creel_gdb/threads.py gdb/creel_gdb/tree.py \
	gdb/creel_gdb/view.py gdb/creel_gdb/waits.py
dist_man7_MANS += man/creel_gdb.7

# gdb looks for the shared library's full path and real name, plus -gdb.py, under its auto-load folder.
GDB_AUTO_LOAD = gdb/auto-load$(libdir)
# Sets $1 to that name, or to nothing if only the static library is built.
GDB_LIBRARY_NAME = set -- $$(sed -n "s/^library_names='\(.*\)'/\1/p" lib/libcreel.la)

.PHONY: install-gdb-link uninstall-gdb-link
install-data-hook: install-gdb-link
uninstall-hook: uninstall-gdb-link

# The link is relative, so that it holds in a staged installation.
install-gdb-link: lib/libcreel.la
	$(GDB_LIBRARY_NAME); test $$# = 0 || { \
		up=$$(echo '$(GDB_AUTO_LOAD)' | sed 's|[^/][^/]*/*|../|g') && \
		$(MKDIR_P) "$(DESTDIR)$(datadir)/$(GDB_AUTO_LOAD)" && \
		ln -sf "$${up}$(PACKAGE)/gdb/creel-gdb.py" "$(DESTDIR)$(datadir)/$(GDB_AUTO_LOAD)/$$1-gdb.py"; }

uninstall-gdb-link: lib/libcreel.la
	$(GDB_LIBRARY_NAME); test $$# = 0 || rm -f "$(DESTDIR)$(datadir)/$(GDB_AUTO_LOAD)/$$1-gdb.py"
	for folder in "$(gdbpackagedir)" "$(gdbscriptdir)" "$(pkgdatadir)"; do \
		rmdir "$(DESTDIR)$$folder" 2>/dev/null || :; \
	done
