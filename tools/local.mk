bin_PROGRAMS = tools/creel-mailbox
tools_creel_mailbox_SOURCES = \
	tools/broker.c tools/main.c tools/options.c tools/put.c tools/receive.c tools/report.c tools/tool.h \
	tools/work.c
tools_creel_mailbox_CPPFLAGS = $(AM_CPPFLAGS) -D_FILE_OFFSET_BITS=64
tools_creel_mailbox_LDADD = lib/libcreel.la
if HAVE_AMQP
tools_creel_mailbox_LDADD += lib/libcreel-amqp.la
endif
dist_man1_MANS = man/creel-mailbox.1
