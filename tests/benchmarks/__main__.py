"""`make bench` runs every part, in about twenty minutes. `make bench ARGS="demo national"` runs those named."""

import subprocess
import sys

from tests.benchmarks import whole_product

WHOLE = ("demo", "national", "national_postgres", "cluster", "shapes", "files", "ten_years")
SCRIPTS = ("statistics_speed", "reading_files")

for part in sys.argv[1:] or (*WHOLE, *SCRIPTS):
    print(f"\n{part}", flush=True)
    if part in WHOLE:
        getattr(whole_product, part)()
    elif part in SCRIPTS:
        subprocess.run([sys.executable, "-m", f"tests.benchmarks.{part}"], check=True)
    else:
        sys.exit(f"Choose from {', '.join((*WHOLE, *SCRIPTS))}.")
