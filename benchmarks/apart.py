"""Running a benchmark's measurements each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile


def apart(function, *arguments):
    """The result of one of the script's functions, which gets its arguments as text."""
    command = [sys.executable, sys.argv[0], function.__name__, *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def run_script(main):
    """Run ``main``, or the function that ``apart`` asked for, in an empty home."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["CASELIGHT_HOME"] = home
        if len(sys.argv) == 1:
            main()
        else:
            print(json.dumps(main.__globals__[sys.argv[1]](*sys.argv[2:])), flush=True)
    os._exit(0)  # The windows are left open on purpose: closing them is not measured.
