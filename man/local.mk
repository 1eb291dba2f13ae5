dist_man7_MANS = man/creel.7
dist_man3_MANS = \
	man/creel_cache.3 \
	man/creel_common.3 \
	man/creel_cond.3 \
	man/creel_counter.3 \
	man/creel_deque.3 \
	man/creel_dict.3 \
	man/creel_event.3 \
	man/creel_lazy.3 \
	man/creel_limiter.3 \
	man/creel_list.3 \
	man/creel_lock.3 \
	man/creel_queue.3 \
	man/creel_queue_delayed.3 \
	man/creel_queue_fifo.3 \
	man/creel_queue_lifo.3 \
	man/creel_queue_priority.3 \
	man/creel_semaphore.3 \
	man/creel_typed.3 \
	man/creel_watch.3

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

MANUAL_TESTS = \
	tests/manual/examples.sh \
	tests/manual/install.sh \
	tests/manual/interface.sh \
	tests/manual/lint.sh
SCRIPT_TESTS += $(MANUAL_TESTS)
EXTRA_DIST += $(MANUAL_TESTS) man/names.awk tests/manual/common.sh tests/manual/declarations.awk \
	tests/manual/examples.awk
