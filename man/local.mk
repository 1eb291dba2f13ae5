dist_man7_MANS = man/creel.7
dist_man3_MANS += man/creel_typed.3

# Prints "NAME PAGE" for each name that a page documents besides its own.
LIST_MAN_LINKS = (cd '$(srcdir)' && $(AWK) -f man/names.awk $(dist_man3_MANS)) | $(AWK) '$$1 ".3" != $$2'

.PHONY: install-man-links uninstall-man-links
install-data-hook: install-man-links
uninstall-hook: uninstall-man-links

install-man-links:
	$(LIST_MAN_LINKS) | while read -r name page; do \
		ln -sf "$$page" "$(DESTDIR)$(man3dir)/$$name.3" || exit; \
	done

uninstall-man-links:
	$(LIST_MAN_LINKS) | while read -r name page; do \
		rm -f "$(DESTDIR)$(man3dir)/$$name.3" || exit; \
	done

EXTRA_DIST += man/names.awk
