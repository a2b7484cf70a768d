#!/bin/sh
# Install or upgrade edge-ffcac and its service on a Jetson, a Raspberry Pi or another Debian-like system.
#
#   sudo runtime/install.sh                 from this checkout, with the network
#   sudo runtime/install.sh --wheels DIR    offline, from wheels made by `pip wheel`
#
# Running it again keeps the classes, the bundle and /etc/edge-ffcac.toml.
set -eu
umask 022

root=${EDGE_FFCAC_ROOT:-} # tests put the files below a folder of their own
python=${PYTHON:-/usr/bin/python3}
here=$(cd "$(dirname "$0")" && pwd)
venv=$root/opt/edge-ffcac
home=$root/var/lib/edge-ffcac
config=$root/etc/edge-ffcac.toml

fail() {
    echo "Error: $1" >&2
    exit 1
}

wheels=
case "$#:${1:-}" in
0:) ;;
2:--wheels) wheels=$2 ;;
1:--help | 1:-h) sed -n '2,7s/^# \{0,1\}//p' "$0" && exit ;;
*) fail "Got '$*'. Expected nothing, or --wheels DIR." ;;
esac

# Not `uname`: the 32-bit Raspberry Pi OS runs on a 64-bit kernel.
[ "$(getconf LONG_BIT)" = 64 ] ||
    fail "This system is 32-bit, and onnxruntime needs 64. Flash the 64-bit Raspberry Pi OS (Pi 3 or later)."
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "$python is not Python 3.10 or later. Use JetPack 6.1, Raspberry Pi OS Bookworm, or anything newer."
[ -z "$wheels" ] || [ -d "$wheels" ] || fail "$wheels is not a folder of wheels."
[ "$(id -u)" = 0 ] || fail "This adds a user and a service, so it needs root. Run: sudo $0 $*"

extras=mic,service
shared=
if [ -f "$root/etc/nv_tegra_release" ]; then
    shared=--system-site-packages # on a Jetson, TensorRT comes from apt and cannot come from pip
    release=$(sed -n 's/^# R\([0-9]*\).*/\1/p' "$root/etc/nv_tegra_release")
    if [ "${release:-0}" -le 36 ]; then extras=$extras,jetpack6; else extras=$extras,jetpack7; fi
    "$python" -c 'import tensorrt' 2>/dev/null ||
        echo "TensorRT is missing, so the CPU will be used. To add it: sudo apt install nvidia-jetpack" >&2
fi

if [ -z "$wheels" ]; then
    apt-get update
    apt-get install --yes python3-venv python3-dev gcc portaudio19-dev # PyAudio is compiled here
fi
"$python" -m venv $shared "$venv"
pip_install() {
    "$venv/bin/python" -m pip install "$@"
}
if [ -n "$wheels" ]; then
    pip_install --no-index --find-links "$wheels" --upgrade "edge-ffcac[$extras]"
    # pip keeps what is installed when the wheel has the same version number, though its code may be newer.
    pip_install --no-index --find-links "$wheels" --force-reinstall --no-deps edge-ffcac
else
    # An older pip builds with the system's setuptools, and JetPack 6's makes an empty package named UNKNOWN.
    pip_install 'pip>=23'
    # Building in the checkout itself would leave root's files in it.
    source=$(mktemp -d)
    trap 'rm -rf "$source"' EXIT
    (cd "$here/.." && cp -R pyproject.toml README.md LICENSE edge_ffcac "$source")
    pip_install --upgrade "${source}[$extras]"
fi
installed=$("$venv/bin/edge-ffcac" --version) ||
    fail "pip finished, but $venv/bin/edge-ffcac does not run. Delete $venv and run this again."

id edge-ffcac >/dev/null 2>&1 ||
    useradd --system --user-group --home-dir /var/lib/edge-ffcac --shell /usr/sbin/nologin edge-ffcac
groups=audio,video
if getent group render >/dev/null; then groups=$groups,render; fi
usermod --append --groups "$groups" edge-ffcac
[ "${SUDO_USER:-root}" = root ] || usermod --append --groups "edge-ffcac,$groups" "$SUDO_USER"

mkdir -p "$home" "$root/usr/local/bin" "$root/etc/systemd/system"
chown edge-ffcac:edge-ffcac "$home"
chmod 2770 "$home" # setgid, so that the service and the members of its group share every file
if [ ! -e "$config" ]; then
    install -m 640 "$here/edge-ffcac.toml" "$config" # it may come to hold passwords
    chown root:edge-ffcac "$config"
fi
ln -sf "$venv/bin/edge-ffcac" "$root/usr/local/bin/edge-ffcac"
install -m 644 "$here/edge-ffcac.service" "$root/etc/systemd/system/"
systemctl daemon-reload
systemctl try-restart edge-ffcac

printf '\n%s is installed. Log out and in again, so that your new groups count. Then:\n' "$installed"
cat <<'END'

    edge-ffcac enroll --label dog
    edge-ffcac doctor
    sudo systemctl enable --now edge-ffcac    # listen from now on, and after every boot
END
