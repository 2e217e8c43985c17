"""The figures of a case, as plain values and in words."""

from typing import Any

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Counts
from napari_lymphcad.workflows.grading.result import Result
from napari_lymphcad.workflows.runs import caveats
from napari_lymphcad.workflows.tasks.jobs import other_results

_TASK_COLUMNS = {
    "ihc": ("cells", "positive", "index_percent", "h_score", "allred"),
    "lymphocytes": ("lymphocyte", "tumor", "stromal", "lymphocyte_per_mm2"),
    "mitoses": ("machine_calls", "confirmed", "undecided", "per_mm2", "score"),
    "metastasis": ("stage", "unfamiliar"),
}


def summary(case: Case, result: Result) -> dict[str, Any]:
    calibration, tasks = case.calibration, other_results(case)
    return {
        "slide": case.slide_name,
        "case": str(case.path),
        "mpp": calibration.mpp,
        "mpp_source": calibration.source,
        **case.counts()._asdict(),
        "centroblasts_per_hpf": result["count"] and result["count"]["per_hpf"],
        **{key: result[key] for key in ("grade", "no_grade_because", "provisional")},
        "grading": result,
        "searched": sorted({task for run in case.runs() for task in run.request["tasks"]}),
        "tasks": tasks,
        "counts_centroblasts": counts_centroblasts(result, tasks),
        "caveats": caveats(case),
    }


def table_row(values: dict[str, Any]) -> dict[str, Any]:
    """The main figures of a `summary`. What was not searched for has no column, so that it cannot read as zero."""
    keys = ["mpp", *["nuclei", "corrected_nuclei"] * ("nuclei" in values["searched"])]
    keys += ["follicles"] * ("follicles" in values["searched"])
    if values["counts_centroblasts"] and "nuclei" in values["searched"]:
        keys += ["centroblasts", "centroblasts_confirmed", "centroblasts_unreviewed", "centroblasts_per_hpf"]
        keys += ["grade", "provisional", "no_grade_because"]
    cells = {key: values[key] for key in keys}
    for task, names in _TASK_COLUMNS.items():
        if result := values["tasks"].get(task):
            figures = result | next(iter(result.get("places", ())), {})
            cells |= {f"{task}_{name}": figures.get(name) for name in names}
    if deposits := values["tasks"].get("metastasis"):
        for verdict in ("confirmed", "unreviewed"):
            cells[f"metastasis_{verdict}"] = sum(one["verdict"] == verdict for one in deposits["deposits"])
    return cells | {"caveats": " ".join(values["caveats"])}


def counts_centroblasts(result: Result, tasks: dict[str, Any]) -> bool:
    """A slide that was opened for another count gets no centroblast result, unless a reader has begun one."""
    others = tasks.keys() - {"section", "tissue"}
    has_count = result["count"] is not None and not others & {"ihc", "lymphocytes"}
    return bool(result["diagnosis"] or result["readers"] or has_count or not others)


def count_lines(counts: Counts) -> dict[str, str]:
    """Machine calls and a reader's confirmations are always told apart."""
    extras = [(counts.corrected_nuclei, "corrected"), (counts.excluded_nuclei, "more excluded")]
    details = ", ".join(f"{count:,} {what}" for count, what in extras if count)
    return {
        "Nuclei": f"{counts.nuclei:,}" + (f" ({details})" if details else ""),
        "Follicles": f"{counts.follicles:,}",
        "Centroblasts": f"{counts.centroblasts_confirmed:,} confirmed, {counts.centroblasts_unreviewed:,} unreviewed",
    }
