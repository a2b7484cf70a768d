#!/usr/bin/env bash
# Installs what the tests need on Debian or Ubuntu: system packages, and a Python environment in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

as_root=$([ "$(id -u)" = 0 ] || echo sudo)
firefox=$(grep -qx ID=ubuntu /etc/os-release && echo firefox || echo firefox-esr)
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium ffmpeg "$firefox" gcc iproute2 libasound2-plugins libfaketime mosquitto openssl portaudio19-dev \
    pulseaudio pulseaudio-utils python3-dev python3-venv qemu-user strace systemd util-linux >/dev/null

python3 -m venv .venv
# The version of torch that the figures in the docs were measured with.
.venv/bin/pip install --quiet torch==2.13.0
.venv/bin/pip install --quiet --editable '.[test,lint]'

# The wheel is tested on JetPack 6's Python, and on the newest that onnxruntime has wheels for.
fetch_python() {
    local folder=$PWD/.venv/pythons/$1
    [[ $("$folder/bin/python" --version 2>/dev/null) == "Python $2."* ]] ||
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "python=$2"
}
if command -v micromamba >/dev/null; then
    fetch_python oldest 3.10
    fetch_python newest 3.14
else
    echo "micromamba is not installed, so the tests of the wheel on other Pythons will skip." >&2
fi
