"""What the bundle's programs run."""

import multiprocessing
import os
import sys

from caselight.__main__ import main
from caselight.runtime.files import own_folder

if __name__ == "__main__":
    # A windowed program on Windows has no streams, and libraries write to them regardless.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    # Dask's workers start this same program again.
    multiprocessing.freeze_support()
    # The bundle may be read-only, or signed, so compiled kernels are kept with the user.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(own_folder("cache", "numba")))
    main()
