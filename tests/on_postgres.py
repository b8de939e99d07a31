"""`python -m tests.on_postgres COMMAND...` runs a command with TEST_DATABASE_URL naming a private PostgreSQL."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.servers import Postgres

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.start().url}))
        finally:
            server.remove()
