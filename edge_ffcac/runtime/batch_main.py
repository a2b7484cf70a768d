"""What the processes of `batch/helper.py` run."""

import os
import sys

from edge_ffcac.runtime.batch.helper import serve
from edge_ffcac.runtime.home import Home

if __name__ == "__main__":
    _, home, folder = sys.argv
    os.chdir(folder)
    serve(Home(home, backend="cpu"))
