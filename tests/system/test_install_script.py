"""runtime/install.sh, below a root of its own. Commands that would change this machine are FAKES that keep a log."""

import os
import stat
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "runtime/install.sh"
FAKES = {
    "apt-get": "",
    "chown": "",
    "systemctl": "",
    "useradd": "",
    "usermod": "",
    "getconf": 'echo "${BITS:-64}"',
    "id": '[ "$1" = -u ] && echo "${USER_ID:-0}"',
    "python": """
case "$*" in
"-m venv"*) for last; do :; done; mkdir -p "$last/bin"; cp "$0" "$last/bin/python" ;;
"-m pip"*mic,service*) [ "${INSTALLS_NOTHING:-}" ] || cp "$(command -v edge-ffcac)" "$(dirname "$0")" ;;
esac""",
    "edge-ffcac": "echo edge-ffcac 9.9",
}


@pytest.fixture
def install(tmp_path):
    (fakes := tmp_path / "fakes").mkdir()
    (tmp_path / "root/etc").mkdir(parents=True)
    for name, body in FAKES.items():
        (fakes / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "$LOG"\n{body}\n')
        (fakes / name).chmod(0o755)

    def run(*arguments, **settings):
        (log := tmp_path / "log").write_text("")
        environment = {"PATH": f"{fakes}:{os.defpath}", "EDGE_FFCAC_ROOT": str(tmp_path / "root"), "LOG": str(log)}
        environment |= {"PYTHON": str(fakes / "python"), "SUDO_USER": "pat", **settings}
        return subprocess.run([SCRIPT, *arguments], env=environment, capture_output=True, text=True), log.read_text()

    return run


def test_it_installs_the_service_and_a_shared_home_and_keeps_the_configuration(install, tmp_path):
    result, log = install()
    root, config = tmp_path / "root", tmp_path / "root/etc/edge-ffcac.toml"
    assert result.returncode == 0, result.stderr
    assert "edge-ffcac 9.9 is installed" in result.stdout
    assert log.index("install pip>=") < log.index("[mic,service]") < log.index("edge-ffcac --version")
    assert "portaudio19-dev" in log and "--system-site-packages" not in log
    assert "useradd --system" in log and any("edge-ffcac,audio" in line and "pat" in line for line in log.split("\n"))
    assert stat.S_IMODE((root / "var/lib/edge-ffcac").stat().st_mode) == 0o2770
    assert stat.S_IMODE(config.stat().st_mode) == 0o640
    assert (root / "usr/local/bin/edge-ffcac").readlink() == root / "opt/edge-ffcac/bin/edge-ffcac"
    assert "/usr/local/bin/edge-ffcac listen" in (root / "etc/systemd/system/edge-ffcac.service").read_text()
    config.write_text("mine")
    assert install()[0].returncode == 0 and config.read_text() == "mine"


@pytest.mark.parametrize(("release", "extra"), [(36, "jetpack6"), (38, "jetpack7")])
def test_offline_on_a_jetson_it_sees_the_systems_tensorrt(install, tmp_path, release, extra):
    (tmp_path / "root/etc/nv_tegra_release").write_text(
        f"# R{release} (release), REVISION: 4.0\n# KERNEL_VARIANT: oot\n"
    )
    result, log = install("--wheels", tmp_path)
    assert result.returncode == 0 and "apt-get" not in log and "venv --system-site-packages" in log
    assert f"--no-index --find-links {tmp_path} --upgrade edge-ffcac[mic,service,{extra}]" in log
    assert all("--no-index" in line for line in log.splitlines() if "-m pip" in line)
    assert "--force-reinstall --no-deps edge-ffcac" in log
    assert f"\n{extra} = [" in (SCRIPT.parents[1] / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [([], {"BITS": "32"}, "32-bit"), ([], {"USER_ID": "1000"}, "sudo"), (["--wheels"], {}, "--wheels DIR")],
)
def test_it_stops_before_changing_anything(install, tmp_path, arguments, settings, words):
    result, log = install(*arguments, **settings)
    assert result.returncode == 1 and words in result.stderr
    assert "apt-get" not in log and [path.name for path in (tmp_path / "root").rglob("*")] == ["etc"]


def test_it_fails_when_pip_succeeds_and_installs_no_command(install):
    result, log = install(INSTALLS_NOTHING="yes")
    assert result.returncode == 1 and "does not run" in result.stderr
    assert "is installed" not in result.stdout and "systemctl" not in log
