LIB_SOURCES += lib/mailbox/mailbox.c lib/mailbox/operations.h
pkginclude_HEADERS += include/creel/mailbox.h
