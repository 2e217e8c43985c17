"""The tasks by name, for the command line, Python and cohorts."""

from collections.abc import Iterable
from typing import Any

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.findings import facts_of
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.cells.ihc import IHC, IhcSettings
from napari_lymphcad.core.methods import known
from napari_lymphcad.core.progress import Job
from napari_lymphcad.workflows import runs
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.runs import Request
from napari_lymphcad.workflows.tasks import immunostain, infiltration, mitotic, nodes, sections

OTHER_TASKS = ("ihc", "lymphocytes", "mitoses", "metastasis")


def tasks_named(names: Iterable[str] | str) -> tuple[str, ...]:
    parts = (
        part.strip().lower() for name in ([names] if isinstance(names, str) else names) for part in name.split(",")
    )
    return tuple(dict.fromkeys(known(part, (*runs.TASKS, *OTHER_TASKS), "task") for part in parts if part))


def run_tasks(
    analyzer: Analyzer, case: Case, tasks: tuple[str, ...], request: Request, workers: int | None = None
) -> Job:
    """`request` gives the recipe and region of whatever analysis they need. A search that was made is not repeated."""
    needed = {*tasks, *(runs.TASKS if {"ihc", "lymphocytes"} & set(tasks) else ())}
    recipe = infiltration.with_infiltrate(case, request.recipe) if "lymphocytes" in tasks else request.recipe
    if basic := tuple(task for task in runs.TASKS if task in needed):
        yield from run_analysis(analyzer, case, Request(recipe, basic, request.region), workers=workers)
    if "ihc" in tasks:
        settings = recipe[IHC] if recipe[IHC] != IHC.settings() else immunostain.stored_settings(case) or recipe[IHC]
        assert isinstance(settings, IhcSettings)
        immunostain.keep_settings(case, settings)
    for task, kind, search in (
        ("mitoses", mitotic.KIND, mitotic.search_for_mitoses),
        ("metastasis", nodes.KIND, nodes.search_for_deposits),
    ):
        if task in tasks and (facts_of(case, kind) or {}).get("mpp") != analyzer.mpp:
            yield from search(analyzer, case)


def other_results(case: Case) -> dict[str, Any]:
    """Those of the tasks that have been run."""
    tissue = facts_of(case, RegionKind.TISSUE)
    results = {
        "ihc": immunostain.immunostain(case),
        "lymphocytes": infiltration.infiltration(case),
        "mitoses": mitotic.mitotic_count(case),
        "metastasis": nodes.staged(case),
        "tissue": tissue and {key: tissue[key] for key in ("chances", "unfamiliar", "telling")},
        "section": sections.section_facts(case),
    }
    return {name: result for name, result in results.items() if result}
