"""The product as a user gets it: installed outside the checkout, with only what it declares that it needs."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile
from html.parser import HTMLParser

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.servers import ROOT, Installation, clean_environment, require_program

pytestmark = pytest.mark.installation


def run(*command):
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Sources(HTMLParser):
    """The styles, scripts and images that a page loads."""

    def __init__(self, page):
        super().__init__()
        self.found = set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        if source := dict(attributes).get("href" if tag == "link" else "src"):
            self.found.add(source)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.fixture(params=["wheel", "git"])
def package(request):
    if request.param == "wheel":
        return request.getfixturevalue("wheel")
    require_program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def test_the_wheel_holds_every_template_and_static_file_and_no_test(wheel):
    held = set(zipfile.ZipFile(wheel).namelist())
    for folder, prefix in (("templates", "audit/"), ("audit/static", "")):
        files = {prefix + path.relative_to(ROOT).as_posix() for path in (ROOT / folder).rglob("*") if path.is_file()}
        assert files
        assert files <= held
    assert not [name for name in held if name.startswith("tests/")]


def test_the_lock_files_pin_what_the_project_declares():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tools = project["optional-dependencies"]["dev"]
    for lock, declared in (("requirements.txt", project["dependencies"]), ("requirements-dev.txt", tools)):
        pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / lock).read_text(), re.MULTILINE))
        for requirement in map(Requirement, declared):
            pinned = pins.get(canonicalize_name(requirement.name))
            assert pinned and pinned in requirement.specifier, f"{lock} lacks {requirement}: run `make lock`"


def test_the_demo_works_when_installed(programs, package, settings):
    run(programs / "pip", "uninstall", "--yes", "cardiac-audit")
    run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "requirements.txt", package)
    with Installation(program=[programs / "cardiac-audit"], CARDIAC_AUDIT_DEMO=1) as site, requests.Session() as user:
        site.start("demo")
        assert site.python("import audit; print(audit.__file__)").startswith(str(programs.parent))
        assert len(json.loads(site.run("report", "--format", "json").stdout)["results"]) == 12

        user.trust_env = False
        form = user.get(f"{site.url}/accounts/login/")
        email = re.search(r"\S*surgeon\S*@[\w.]+\w", site.web.output)[0]
        fields = {"login": email, "password": settings.DEMO_PASSWORD, "csrfmiddlewaretoken": user.cookies["csrftoken"]}
        home = user.post(form.url, fields)
        assert home.ok
        assert "Sign out" in home.text
        assert "Synthetic" in home.text
        sources = Sources(home.text).found
        assert "/static/audit/site.css" in sources
        assert [source for source in sources if not user.get(site.url + source).ok] == []
