SCRIPT_TESTS += tests/gdb/printers.sh
EXTRA_DIST += tests/gdb/printers.sh tests/gdb/checks.py tests/gdb/subject.c
