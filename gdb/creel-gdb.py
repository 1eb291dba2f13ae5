"""Loads creel's pretty-printers into gdb, from the package beside this file. See creel_gdb(7)."""


# gdb runs every script in one namespace, so this one keeps its names in a function.
def _load_creel_printers(script):
    import os
    import sys

    folder = os.path.dirname(os.path.realpath(script))
    # Compiled files would be left behind by an uninstall.
    saved = sys.path, sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [folder] + sys.path, True
    try:
        import creel_gdb
    finally:
        sys.path, sys.dont_write_bytecode = saved
    creel_gdb.register()


_load_creel_printers(__file__)
