LIB_SOURCES += \
	lib/mailbox/blocks.c lib/mailbox/blocks.h lib/mailbox/checksum.c lib/mailbox/checksum.h \
	lib/mailbox/file.h lib/mailbox/format.c lib/mailbox/format.h lib/mailbox/format1.c lib/mailbox/format1.h \
	lib/mailbox/get.c lib/mailbox/image.c lib/mailbox/image.h lib/mailbox/index.c lib/mailbox/index.h \
	lib/mailbox/inspect.c lib/mailbox/label.c lib/mailbox/label.h lib/mailbox/lease.c lib/mailbox/mailbox.c \
	lib/mailbox/maintain.c lib/mailbox/open.c lib/mailbox/operations.h lib/mailbox/order.c \
	lib/mailbox/order.h lib/mailbox/os.c lib/mailbox/os.h lib/mailbox/path.c lib/mailbox/path.h \
	lib/mailbox/put.c lib/mailbox/registry.c lib/mailbox/registry.h lib/mailbox/session.c \
	lib/mailbox/survey.c lib/mailbox/survey.h lib/mailbox/sweep.c lib/mailbox/sync.c lib/mailbox/wait.c \
	lib/mailbox/unsupported.c lib/mailbox/words.h
pkginclude_HEADERS += include/creel/mailbox.h
dist_man3_MANS += man/creel_mailbox.3
dist_man5_MANS = man/creel-mailbox.5
