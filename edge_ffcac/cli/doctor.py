"""`edge-ffcac doctor`."""

import typer

from edge_ffcac.cli.common import BackendOption, HomeOption, JsonOption, open_home, print_json, show_progress


def doctor(backend: BackendOption = "auto", json: JsonOption = False, home: HomeOption = None) -> None:
    """Check the board, back ends, microphone, bundle and state, and say how to mend each problem."""
    from edge_ffcac.runtime.doctor import examine

    with open_home(home, backend) as opened, show_progress() as progress:
        findings = list(examine(opened, backend, progress))
    for finding in findings:
        if json:
            print_json(vars(finding))
            continue
        status = finding.status.upper() if finding.status == "problem" else finding.status
        print(f"{status:8} {finding.topic:11} {finding.text}")
        if finding.mend:
            print(f"{'':20} -> {finding.mend}")
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)
