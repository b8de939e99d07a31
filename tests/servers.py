"""A disposable installation, made of real processes on loopback ports that nothing else uses."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
import redis
import requests

ROOT = Path(__file__).resolve().parent.parent
MANAGE = [sys.executable, str(ROOT / "manage.py")]
# Whatever these hold on this computer belongs to somebody's real installation.
PRIVATE_PREFIXES = ("CARDIAC_AUDIT_", "DJANGO_", "OIDC_", "CELERY_", "PG")
PRIVATE_NAMES = {"DATABASE_URL", "REDIS_URL", "SECRET_KEY", "PUBLIC_URL", "EMAIL_URL", "LOG_LEVEL", "PYTHONPATH"}


def clean_environment():
    return {
        name: value
        for name, value in os.environ.items()
        if name not in PRIVATE_NAMES and not name.startswith(PRIVATE_PREFIXES)
    }


def require_program(*names, folders=()):
    """The path of the first of these programs that exists. Without one a test is skipped, except in CI."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return value


class Process:
    """A program in a process group of its own, so that a signal reaches it and its children and nothing else."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, is_ready=None, **options):
        self.command, self.log, self.options = [str(word) for word in command], log, options
        self.is_ready = is_ready or (lambda: True)
        self.popen = None

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    @property
    def output(self):
        """Standard output and error since it last started."""
        return self.log.read_bytes()[self.log_start :].decode()

    def start(self, wait=True):
        with self.log.open("ab") as log:
            self.log_start = log.tell()
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0, **self.options
            )
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        wait_for(lambda: not self.running or self.is_ready(), f"{self.log.stem} to start")
        assert self.running, f"{self.log.stem} ended at once:\n{self.output}"
        return self

    def _signal_group(self, number):
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def freeze(self):
        self._signal_group(signal.SIGSTOP)

    def thaw(self):
        self._signal_group(signal.SIGCONT)

    def kill(self):
        self._signal_group(signal.SIGKILL)
        if self.popen:
            self.popen.wait()

    def stop(self, number=None):
        """Ask it to stop, and return its exit status."""
        self.thaw()
        self.popen.send_signal(number or self.stop_signal)
        return self.popen.wait(60)


class Redis(Process):
    """It saves nothing, so `kill()` then `start()` gives an empty one."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(command, folder / "redis.log", lambda: "Ready to accept" in self.output, cwd=folder)

    def client(self):
        return redis.Redis.from_url(self.url)


class Postgres(Process):
    stop_signal = signal.SIGINT

    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        programs = Path(require_program("initdb", folders=debian)).resolve().parent
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.data = Path(tempfile.mkdtemp(prefix="cardiac-audit-postgres-"))
        options = {"cwd": self.data, "env": clean_environment()}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(self.data, "nobody")
        create = [programs / "initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--no-locale"], check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", self.data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(command, folder / "postgres.log", lambda: "ready to accept" in self.output, **options)

    def kill(self):
        """As a crash would. Its children are in groups of their own, and this signal makes it end them too."""
        if self.running:
            self.stop(signal.SIGQUIT)

    def remove(self):
        self.kill()
        shutil.rmtree(self.data)


class Installation:
    """Use it in a `with` block, which ends every process and removes every file.

    Further keywords become environment variables. `postgres=True` without `cluster` gives PostgreSQL and no Redis.
    """

    def __init__(self, cluster=False, *, postgres=False, program=MANAGE, **variables):
        self.cluster, self.on_postgres, self.program = cluster, cluster or postgres, program
        self.folder = Path(tempfile.mkdtemp(prefix="cardiac-audit-installation-"))
        self.home, self.temporary = self.folder / "home", self.folder / "tmp"
        self.temporary.mkdir()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        ours = {"CARDIAC_AUDIT_HOME": self.home, "TMPDIR": self.temporary, "LOG_LEVEL": "info"} | variables
        self.environment = clean_environment() | {name: str(value) for name, value in ours.items()}
        self.postgres = self.redis = self.web = self.scheduler = None
        self.workers, self.processes = [], []

    def __enter__(self):
        try:
            if self.on_postgres:
                self.postgres = Postgres(self.folder)
                self.environment["DATABASE_URL"] = self.postgres.start().url
                self.environment.setdefault("SECRET_KEY", os.urandom(32).hex())
            if self.cluster:
                self.redis = Redis(self.folder)
                self.processes.append(self.redis)
                self.environment["REDIS_URL"] = self.redis.start().url
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for process in reversed(self.processes):
            process.kill()
        if self.postgres:
            self.postgres.remove()
        # pytest shows this when the test has failed.
        print(*[line for line in self.logs().splitlines() if '"level": "info"' not in line][-60:], sep="\n")
        shutil.rmtree(self.folder)

    def run(self, *arguments, check=True):
        """Run one of the product's commands to its end. Gives returncode, stdout and stderr."""
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        assert not check or done.returncode == 0, f"{arguments[0]} failed:\n{done.stderr}"
        return done

    def python(self, code):
        """Run code with Django set up, and return what it printed."""
        return self.run("shell", "--verbosity=0", "--command", code).stdout.strip()

    def spawn(self, *arguments, says=""):
        """Start a command in the background. Its `wait_until_ready()` waits until it has printed `says`."""
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        command = [*self.program, *arguments]
        process = Process(command, log, lambda: says in process.output, env=self.environment, cwd=self.folder)
        self.processes.append(process)
        return process.start(wait=False)

    def start(self, command="serve", workers=1):
        """Start the web process (`serve` or `demo`), and in a cluster the workers and scheduler."""
        if self.on_postgres:
            self.run("migrate")
        self.web = self.spawn(command, "--port", self.port, says=self.url)
        if self.cluster:
            self.workers = [self.spawn("worker", "--concurrency", 1, says="is running") for _ in range(workers)]
            self.scheduler = self.spawn("scheduler", says="is running")
        for process in filter(None, [self.web, *self.workers, self.scheduler]):
            process.wait_until_ready()
        self.request("GET", "/healthz")
        return self

    def token(self, email, role, *options):
        return self.run("create_user", email, "--role", role, *options, "--token").stdout.strip()

    def request(self, method, path, token=None, **options):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Token {token}"} if token else {}
            return session.request(method, self.url + path, headers=headers, timeout=120, **options)

    def connect(self):
        """A connection to its database that commits each statement, unless told to BEGIN."""
        if self.postgres:
            return psycopg.connect(self.postgres.url, autocommit=True)
        folder = self.home / "demo" if "CARDIAC_AUDIT_DEMO" in self.environment else self.home
        return sqlite3.connect(folder / "audit.sqlite3", timeout=60, isolation_level=None)

    def sql(self, statement):
        with closing(self.connect()) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def wait_until_idle(self):
        """Until no job is queued or running. A failed job fails the test."""
        unfinished = "SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"
        wait_for(lambda: not self.sql(unfinished), "the jobs to finish")
        failed = self.sql("SELECT kind, reason FROM jobs_job WHERE state = 'failed'")
        assert not failed, failed

    def logs(self):
        return "".join(log.read_text() for log in sorted(self.folder.glob("*.log")))
