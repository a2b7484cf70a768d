import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from edge_ffcac.runtime.default import DEFAULT_BUNDLE

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# The workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell starts a background job with SIGINT ignored, and every child inherits that. A handler is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)

COMMAND = str(Path(sys.executable).with_name("edge-ffcac"))
COSTLY_FIXTURES = {"narrow": "int8", "real": "int8", "resnet_run": "trained"}

pytest_plugins = [
    "support.export_fixtures",
    "support.home_fixtures",
    "support.recording_fixtures",
    "support.service_fixtures",
    "support.training_fixtures",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one worker, and so do the other tests of each file."""
    for item in items:
        groups = (group for fixture, group in COSTLY_FIXTURES.items() if fixture in item.fixturenames)
        item.add_marker(pytest.mark.xdist_group(next(groups, item.path.stem)))


class NoRecordings(pytest.skip.Exception):
    """The one reason to skip that --no-skips allows: real recordings and weights do not come with the project."""


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that skips, unless it lacks the recordings.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not call.excinfo.errisinstance(NoRecordings):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {call.excinfo.value}"
    return report


def folder_from(variable, needed, what):
    folder = Path(os.environ.get(variable, "/nonexistent"))
    if not (folder / needed).exists():
        raise NoRecordings(f"set {variable} to a folder with {what}")
    return folder.absolute()


@pytest.fixture(scope="session")
def data():
    return folder_from("EDGE_FFCAC_TEST_DATA", "sets", "the test recordings")


@pytest.fixture(scope="session")
def weights():
    return folder_from("EDGE_FFCAC_WEIGHTS", "yamnet.tflite", "yamnet.tflite")


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs the installed command, outside the checkout. A user's mistake must never show a traceback."""
    outside = tmp_path_factory.mktemp("cwd")

    def run(*arguments, home=None, **options):
        environment = os.environ | {"EDGE_FFCAC_HOME": str(home or outside / "home")} | options.pop("env", {})
        options = {"cwd": outside, "text": not isinstance(options.get("input"), bytes), "timeout": 900} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, env=environment, **options)
        assert "Traceback" not in str(result.stderr), result.stderr
        return result

    return run


def exported(name, options, cli, weights, tmp_path_factory):
    """EDGE_FFCAC_TEST_BUNDLES names a folder in which bundles outlive a run, which saves minutes while developing."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    path = Path(os.environ.get("EDGE_FFCAC_TEST_BUNDLES") or shared) / f"{name}.ffcac"
    with FileLock(shared / f"{name}.lock"):
        if not path.exists():
            result = cli("export", *options, "--weights", weights, "--out", path)
            assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="session")
def default_bundle():
    return DEFAULT_BUNDLE


@pytest.fixture(scope="session")
def yamnet_bundle(cli, weights, tmp_path_factory):
    return exported("yamnet", ["--backbone", "yamnet"], cli, weights, tmp_path_factory)
