# The library as two files, for a project to copy in.
AMALGAMATE = $(AM_V_GEN)$(MKDIR_P) amalgamation && $(AWK) -f $(srcdir)/build-aux/amalgamate.awk \
	-v srcdir='$(srcdir)'
EXTRA_DIST += build-aux/amalgamate.awk CMakeLists.txt
CLEANFILES += amalgamation/creel.c amalgamation/creel.h

amalgamation: amalgamation/creel.c amalgamation/creel.h

amalgamation/creel.h: build-aux/amalgamate.awk $(include_HEADERS) $(pkginclude_HEADERS) $(typedinclude_HEADERS)
	$(AMALGAMATE) -v kind=header include/creel.h >$@.new && mv $@.new $@

amalgamation/creel.c: build-aux/amalgamate.awk $(LIB_SOURCES)
	$(AMALGAMATE) -v kind=source $(LIB_SOURCES) >$@.new && mv $@.new $@

.PHONY: amalgamation
