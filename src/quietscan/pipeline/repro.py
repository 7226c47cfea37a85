"""`dvc repro` as the Makefile runs it: the same options and dvc.lock, but written much sooner."""

import sys

from quietscan.pipeline.dvc_internals import repro

if __name__ == "__main__":
    sys.exit(repro(sys.argv[1:]))
