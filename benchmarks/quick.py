"""Target `quick` beside another checkout's: `python benchmarks/quick.py [CHECKOUT]`."""

import sys
import tempfile
import time
from pathlib import Path

from processes import workflow_seconds

for checkout in [None, *map(Path, sys.argv[1:])]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        seconds = workflow_seconds(folder, "quick", checkout=checkout)
    print(f"{checkout or 'here'}: {seconds:.1f} CPU s, {time.monotonic() - start:.0f} s in all")
