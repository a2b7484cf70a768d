#!/usr/bin/env bash
# Installs what the tests need on Debian or Ubuntu: system packages, and a Python environment in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    chromium ffmpeg gcc libasound2-plugins libfaketime mosquitto openssl portaudio19-dev pulseaudio pulseaudio-utils \
    python3-dev python3-venv systemd util-linux >/dev/null

python3 -m venv .venv
# The version of torch that the figures in the docs were measured with.
.venv/bin/pip install --quiet torch==2.13.0
.venv/bin/pip install --quiet --editable '.[test,lint]'
