LIB_SOURCES += \
	lib/mailbox/audit.c lib/mailbox/audit.h lib/mailbox/checksum.c lib/mailbox/checksum.h lib/mailbox/file.h \
	lib/mailbox/format.c lib/mailbox/format.h lib/mailbox/get.c lib/mailbox/inspect.c lib/mailbox/lease.c \
	lib/mailbox/mailbox.c lib/mailbox/open.c lib/mailbox/operations.h lib/mailbox/put.c lib/mailbox/reclaim.c \
	lib/mailbox/system.c lib/mailbox/system.h lib/mailbox/wait.c lib/mailbox/words.h
LIB_SOURCES += lib/mailbox/registry.c lib/mailbox/registry.h
pkginclude_HEADERS += include/creel/mailbox.h
dist_man3_MANS += man/creel_mailbox.3
dist_man5_MANS = man/creel-mailbox.5
