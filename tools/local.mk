bin_PROGRAMS = tools/creel-mailbox
tools_creel_mailbox_SOURCES = \
	tools/access.c tools/broker.c tools/child.c tools/dead.c tools/file.c tools/get.c tools/help.c tools/inspect.c \
	tools/main.c tools/manage.c tools/move.c tools/options.c tools/put.c tools/receive.c tools/report.c tools/retries.c \
	tools/signals.c tools/tool.h tools/watchdog.c tools/work.c tools/work.h
tools_creel_mailbox_LDADD = lib/libcreel.la
if HAVE_AMQP
tools_creel_mailbox_LDADD += lib/libcreel-amqp.la
endif
dist_man1_MANS = man/creel-mailbox.1
