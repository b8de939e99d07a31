"""The entry point behind both `cardiac-audit` and `manage.py`."""

import ast
import gc
import os
import sys
from pathlib import Path

COMMANDS = Path(__file__).parent / "management" / "commands"
FROM_DJANGO = {"migrate": "Create or upgrade the database."}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(overview())
    elif arguments in (["--version"], ["version"]):
        from importlib.metadata import version

        print(version("cardiac-audit"))
    else:
        _run(arguments)


def overview() -> str:
    summaries = FROM_DJANGO | {path.stem: _summary(path) for path in COMMANDS.glob("[!_]*.py")}
    width = max(map(len, summaries))
    return "\n".join(
        [
            "usage: cardiac-audit COMMAND [options]",
            "",
            "Risk-adjusted audit for heart surgery. To look around, run `cardiac-audit demo`.",
            "",
            *(f"  {name:{width}}  {summary}" for name, summary in sorted(summaries.items())),
            "",
            "`cardiac-audit COMMAND --help` gives a command's options.",
            "Data lives in the folder CARDIAC_AUDIT_HOME (default: your data folder), or in DATABASE_URL.",
        ]
    )


def _summary(command: Path) -> str:
    """The first sentence of the command's `help`, read from its source because importing it would start Django."""
    for node in ast.walk(ast.parse(command.read_bytes())):
        match node:
            case ast.Assign(targets=[ast.Name(id="help")], value=ast.Constant(value=str(text))):
                return text.split(". ")[0].rstrip(".") + "."
    return ""


def _run(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "audit.settings")
    # The matrices are small, and idle BLAS threads spin on the cores that requests and jobs need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments[0] == "demo":
        os.environ["CARDIAC_AUDIT_DEMO"] = "1"
    # Imports make very many objects and no garbage, so at its usual pace the collector only slows the start.
    gc.set_threshold(100_000, 10, 10)

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    try:
        django.setup()
        execute_from_command_line(["cardiac-audit", *arguments])
        sys.stdout.flush()
    except ImproperlyConfigured as error:
        sys.exit(f"The settings are wrong: {error}")
    except OperationalError as error:
        if "--traceback" in arguments:
            raise
        cause = str(error).partition("\n")[0]
        sys.exit(f"The database could not be used: {cause}")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain when it flushes the rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Spares the collector's passes over everything at exit.
        gc.freeze()
