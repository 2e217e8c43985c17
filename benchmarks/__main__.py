"""Time everything: `xvfb-run python -m benchmarks FOLDER [PYTHON]`, where PYTHON has the peers of `against_peers`."""

import subprocess
import sys

folder, *peers = sys.argv[1:]
parts = [[name, folder] for name in ("interfaces", "slides", "cohort", "viewer", "formats")]
for name, *arguments in (*parts, ["arrays"], ["sections"], *(["against_peers", python] for python in peers)):
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
