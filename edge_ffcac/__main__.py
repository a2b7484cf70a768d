"""`python -m edge_ffcac`, the same as `edge-ffcac`."""

from edge_ffcac.cli.main import main

main()
