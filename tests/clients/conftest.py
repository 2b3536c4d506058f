"""The real coding agents, each sealed off: an emptied environment, a new home, a dummy key and no network but loopback.

These tests are not part of `make test`. `pytest tests/clients` runs them, on Linux with npm, unshare and ip. The agents
are installed in a temporary folder, unless RAWCALL_CLIENTS names one where `npm install --prefix` has put them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

PACKAGES = ["@openai/codex@0.177.3", "@anthropic-ai/claude-code@2.1.358", "opencode-ai@1.19.5"]
RECIPES = Path(__file__).parents[2] / "docs" / "clients.md"
# With processes of its own as well, so that nothing that a client starts can outlive the test.
SEAL = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = os.environ.get("RAWCALL_CLIENTS")
    if folder is None:
        folder = tmp_path_factory.mktemp("clients")
        subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *PACKAGES], check=True)
    return Path(folder, "node_modules", ".bin").resolve()


@pytest.fixture
def recipe():
    """The first block in a language under a heading of the manual, so that what it advises is what is run."""

    def read(heading, language):
        pattern = rf"^#+ {heading}$.*?^```{language}\n(.*?)^```"
        return re.search(pattern, RECIPES.read_text("utf-8"), re.DOTALL | re.MULTILINE)[1]

    return read


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def run_sealed(programs, tmp_path, home, project):
    def run(commands, rules, environment=None, context=65536, model=None):
        (tmp_path / "tmp").mkdir()
        tools = [str(Path(shutil.which(name)).parent) for name in ("node", "ip")]
        path = os.pathsep.join([str(programs), *tools, os.defpath])
        bare = {"PATH": path, "HOME": str(home), "TMPDIR": str(tmp_path / "tmp")}
        settings = {"commands": commands, "rules": rules, "context": context, "environment": bare | (environment or {})}
        (tmp_path / "run.json").write_text(json.dumps(settings | {"model": model}))
        command = [*SEAL, sys.executable, Path(__file__).with_name("sealed.py"), tmp_path]
        subprocess.run(command, env=bare | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}, check=True, timeout=3600)
        outcome = SimpleNamespace(**json.loads((tmp_path / "outcome.json").read_bytes()))
        print(outcome.output, outcome.log, sep="\n")
        return outcome

    return run
