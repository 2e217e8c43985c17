"""The other counts in words and tables. The widgets, the command line and the page all say them this way."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from napari_lymphcad.report.wording import counted
from napari_lymphcad.tissue.metastasis import MACRO, MICRO
from napari_lymphcad.workflows.tasks.immunostain import HOT_SPOT_CELLS

if TYPE_CHECKING:
    import pandas as pd

Values = Mapping[str, Any]
UNLIKE = "This tissue looks unlike what the model was trained on, so do not trust its scores."
_LISTED = 40


class Part(NamedTuple):
    title: str
    headline: str
    lines: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    method: str = ""


def _table(rows: Sequence[Values], columns: Mapping[str, str]) -> list[list[str]]:
    """A column is its title, and a format over a row. A cell with anything undefined is a dash."""

    def cell(form: str, row: Values) -> str:
        try:
            return form.format(**row)
        except TypeError:
            return "–"

    return [list(columns), *([cell(form, row) for form in columns.values()] for row in rows)] if rows else []


def _decided(values: Values) -> str:
    return f"A reader decided {counted(values['decided_by_reader'], 'cell')}; the rest are the machine's calls."


def ihc_part(values: Values) -> Part:
    if not values["places"]:
        return Part("Immunostain", "Not scored.", [values["not_scored_because"]])
    whole, settings = values["places"][0], values["settings"]
    columns = {
        "Place": "{place}",
        "Positive": "{positive:,} of {cells:,}",
        "Index": "{index_percent:.1f}%",
        "H-score": "{h_score:.0f}",
        "Allred": "{allred:d}",
        "Per mm²": "{positive_per_mm2:,.0f}",
    }
    return Part(
        "Immunostain",
        f"{whole['index_percent']:.1f}% positive: {whole['positive']:,} of {whole['cells']:,} nuclei.",
        ["Every nucleus counts, tumor or not, so draw a region to score the tumor alone.", _decided(values)],
        _table(values["places"], columns),
        f"Mean optical density of {settings['chromogen'].replace('dab', 'DAB')} in the {settings['compartment']}: "
        "1+ from "
        f"{settings['weak']:g}, 2+ from {settings['moderate']:g} and 3+ from {settings['strong']:g}. The hot spot "
        "is the "
        f"{HOT_SPOT_CELLS} neighboring cells with the most positives.",
    )


def lymphocytes_part(values: Values) -> Part:
    whole = values["places"][0]
    columns = {
        "Place": "{place}",
        "Lymphocytes": "{lymphocyte:,}",
        "Per mm²": "{lymphocyte_per_mm2:,.0f}",
        "Tumor": "{tumor:,}",
        "Stromal": "{stromal:,}",
        "mm²": "{area_mm2:.3f}",
        "Voronoi (µm²)": "{voronoi_area_um2_mean:,.0f}",
        "Delaunay (µm)": "{delaunay_edge_um_mean:.1f}",
        "Tree (µm)": "{tree_edge_um_mean:.1f}",
    }
    return Part(
        "Lymphocytic infiltration",
        f"{whole['lymphocyte_per_mm2']:,.0f} lymphocytes per mm²: {whole['lymphocyte']:,} of {whole['cells']:,} cells.",
        [_decided(values)],
        _table(values["places"], columns),
        "The last three columns are means over graphs of the lymphocytes. This is a count, and not the share of stroma "
        "that pathologists report as TILs.",
    )


def mitoses_part(values: Values) -> Part:
    spot, score = values["hot_spot"], values["score"]
    found = f"{values['confirmed']} confirmed in the hot spot of {spot['area_mm2']:.2f} mm²"
    rate = "" if values["per_mm2"] is None else f", {values['per_mm2']:.1f} per mm²"
    lines = [
        values["no_score_because"],
        f"{found}{rate}; {values['undecided']} undecided.",
        f"The machine called {values['machine_calls']:,} in {values['tissue_mm2']:.1f} mm², of "
        f"{values['candidates']:,} candidates.",
        values["reviewed"] and f"Reviewed by {values['reviewed']['reader']}.",
    ]
    method = "Over ten fields of 0.159 mm², score 1 is up to 5 mitoses, 2 is 6 to 11, and 3 is 12 or more."
    return Part(
        "Mitotic count",
        f"Nottingham mitotic score {score}." if score else "No score.",
        list(filter(None, lines)),
        (),
        method,
    )


def listed_deposits(values: Values) -> list[dict[str, Any]]:
    kept = (one for one in values["deposits"] if one["verdict"] != "rejected")
    return sorted(kept, key=lambda one: (one["verdict"], -one["longest_mm"]))[:_LISTED]


def metastasis_part(values: Values) -> Part:
    deposits, nodes = values["deposits"], values["nodes"]
    verdicts = [sum(one["verdict"] == name for one in deposits) for name in ("confirmed", "rejected", "unreviewed")]
    positive = sum(node in (MICRO, MACRO) for node in nodes)
    lines = [
        values["no_stage_because"]
        or f"{positive} of {counted(len(nodes), 'node')} positive, on {counted(values['slides'], 'slide')}.",
        "Deposits on this slide: {} confirmed, {} rejected and {} unreviewed.".format(*verdicts),
        values["unfamiliar"] and UNLIKE,
        values["reviewed"] and f"Reviewed by {values['reviewed']['reader']}.",
    ]
    columns = {"Deposit": "{class}", "Longest (mm)": "{longest_mm:.2f}", "Score": "{score:.2f}", "State": "{verdict}"}
    return Part(
        "Nodal metastasis",
        f"Suggested stage {values['stage']}." if values["stage"] else "No stage.",
        list(filter(None, lines)),
        _table(listed_deposits(values), columns),
        "From confirmed deposits alone. Isolated tumor cells measure up to 0.2 mm, a micrometastasis up to 2 mm or has "
        "over 200 cells, and a macrometastasis is larger. A node with only isolated cells is not positive.",
    )


def tissue_part(values: Values) -> Part:
    chances = sorted(values["chances"].items(), key=lambda item: -item[1])
    headline = "Most like " + ", then ".join(f"{name} ({chance:.0%})" for name, chance in chances[:3]) + "."
    return Part(
        "Tissue class",
        headline,
        [UNLIKE] * (values["unfamiliar"] > 0.5),
        (),
        "By a model that a user trained; no reader has confirmed it.",
    )


def section_part(values: Values) -> Part:
    how = f"Its details match in {values['agreement']:.0%} of the shared tissue" if values["agreement"] else "By hand"
    return Part(
        "Serial section",
        "Aligned.",
        [f"{how}, with {counted(values['landmarks'], 'landmark')}."],
        (),
        "Outlines carried from it count as imported.",
    )


_PARTS: dict[str, Callable[[Values], Part]] = {
    "ihc": ihc_part,
    "lymphocytes": lymphocytes_part,
    "mitoses": mitoses_part,
    "metastasis": metastasis_part,
    "tissue": tissue_part,
    "section": section_part,
}


def unlike_note(table: "pd.DataFrame") -> list[str]:
    """On a table of predictions."""
    unlike = int(table.unfamiliar.sum())
    return [f"Unlike the training data, so not to be trusted: {unlike:,} of {len(table):,}."] * bool(unlike)


def parts_of(results: Mapping[str, Values]) -> dict[str, Part]:
    return {name: _PARTS[name](values) for name, values in results.items()}


def sentences_of(part: Part) -> list[str]:
    return [f"{part.title}: {part.headline}", *part.lines]
