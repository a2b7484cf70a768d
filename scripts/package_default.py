"""Make a distilled run the extractor that comes with the package.

    python scripts/package_default.py RUN

Every version of these files stays in git's history, at about 45 MB each, so do this seldom.
"""

import argparse
import shutil
from pathlib import Path

from edge_ffcac.export.pipeline import export_bundle
from edge_ffcac.runtime.default import DEFAULT_BUNDLE, DEFAULT_RUN
from edge_ffcac.training.checkpoint import RECORD, WEIGHTS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    print(export_bundle(DEFAULT_BUNDLE, checkpoint=run, precision="cpu"))
    for name in (RECORD, WEIGHTS):
        shutil.copyfile(run / name, DEFAULT_RUN / name)
