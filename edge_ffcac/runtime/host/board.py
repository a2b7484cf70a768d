"""What kind of machine this is."""

import os
import platform
import re
from pathlib import Path

MODEL = Path("/proc/device-tree/model")
JETSON_RELEASE = Path("/etc/nv_tegra_release")


def jetson_linux() -> tuple[int, int] | None:
    """The release of Jetson Linux: 36.4 in JetPack 6.1, and 38 or later in JetPack 7. None on other machines."""
    found = JETSON_RELEASE.is_file() and re.search(r"R(\d+).*?REVISION: (\d+)", JETSON_RELEASE.read_text())
    return (int(found[1]), int(found[2])) if found else None


def describe_board() -> str:
    model = MODEL.read_text().rstrip("\0") if MODEL.is_file() else platform.system()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    release = ", Jetson Linux {}.{}".format(*jetson) if (jetson := jetson_linux()) else ""
    return f"{model}, {platform.machine()}, {os.cpu_count()} cores, {memory / 2**30:.1f} GB{release}"
