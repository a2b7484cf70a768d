"""Damage to a home's files, and disks that refuse to be written."""

import resource
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest


def query(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def flip_a_bit_of_clip(path, clip_id):
    [(flac,)] = query(path, "SELECT flac FROM audio WHERE clip = ?", clip_id)
    damaged = bytearray(flac)
    damaged[len(flac) // 2] ^= 4
    query(path, "UPDATE audio SET flac = ? WHERE clip = ?", bytes(damaged), clip_id)


def files_up_to(size):
    """Options for a child process, whose writes beyond that size of file then fail as on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def with_own_mounts(script):
    """The output of a shell script that may mount what it likes, since nobody else sees its mounts."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("user namespaces are not allowed here")
    result = subprocess.run([*unshare, "sh", "-ec", script], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def on_a_small_disk(home, disk, spare_kilobytes, script):
    """Runs the script with EDGE_FFCAC_HOME naming a copy of `home`, on a tmpfs that has only that much left."""
    return with_own_mounts(f"""
        disk={shlex.quote(str(disk))}
        mount -t tmpfs -o size=64m tmpfs "$disk"
        export EDGE_FFCAC_HOME="$disk/home"
        cp -r {shlex.quote(str(home.path))} "$EDGE_FFCAC_HOME"
        cat /dev/zero > "$disk/filler" || truncate --size -{spare_kilobytes}K "$disk/filler"
        {script}""")
