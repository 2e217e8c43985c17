"""A Python script that repeats a case's runs."""

from pathlib import Path
from pprint import pformat
from textwrap import indent

from napari_lymphcad.case.case import Case

_HEAD = '''"""Repeats the runs of a LymphCAD case. Usage: python SCRIPT SLIDE CASE

CASE is the file to write: a new name for the machine's results alone, or the original to keep its corrections.
"""

import sys

import napari_lymphcad as lc

if len(sys.argv) != 3:
    sys.exit(__doc__)
slide, case = sys.argv[1:]
'''


def write_script(case: Case, path: Path) -> None:
    parts = [_HEAD]
    for run in case.runs():
        request = run.request
        arguments = {key: request[key] for key in ("mpp", "tasks", "region", "settings")}
        lines = [f"{key}={pformat(value, width=100, sort_dicts=False)}," for key, value in arguments.items()]
        state = "" if run.finished else " It had not finished."
        if request["mask"]:
            state += " It split a mask that may have been painted on; this splits the plain thresholded stain."
        parts.append(
            f"# Run {run.id}, {run.started!r}.{state}\n"
            f"# Made with LymphCAD {request['lymphcad']!r} and network {request['network']!r}.\n"
            f"lc.analyze(\n    slide,\n    case=case,\n{indent(chr(10).join(lines), '    ')}\n).close()\n"
        )
    path.write_text("\n".join(parts), encoding="utf-8")
