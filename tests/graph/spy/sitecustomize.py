"""On PYTHONPATH, this records the modules and parameters that each stage's `main` really uses."""

import atexit
import json
import os
import sys
from pathlib import Path

if sys.orig_argv[1:] and sys.orig_argv[1].startswith("stages/"):
    from quietscan.pipeline import params

    keys, plain = set(), params.read

    def read(key, *others):
        keys.add(key)
        return plain(key, *others)

    @atexit.register
    def report():
        files = [m.__file__ for name, m in sys.modules.items() if name.startswith("quietscan.")]
        used = {"cmd": sys.orig_argv[1:], "files": files, "keys": sorted(keys)}
        with Path(os.environ["SPY_LOG"]).open("a") as log:
            print(json.dumps(used), file=log)

    params.read = read
