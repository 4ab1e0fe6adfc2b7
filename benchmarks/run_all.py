"""Every benchmark, one after another. Run it on an otherwise idle machine."""

import subprocess
import sys
from pathlib import Path

NOT_BENCHMARKS = {"apart", "heartbeat", "inputs", "run_all", "stopwatch", "window_steps"}

if __name__ == "__main__":
    failed = []
    for script in sorted(Path(__file__).parent.glob("*.py")):
        if script.stem not in NOT_BENCHMARKS:
            print(f"\n## {script.stem}\n", flush=True)
            if subprocess.run([sys.executable, script]).returncode:
                failed.append(script.stem)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
