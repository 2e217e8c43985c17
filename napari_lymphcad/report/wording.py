"""A grading result in words. The panel, the command line, the page and the paragraph all say it this way."""

from collections.abc import Mapping
from typing import Any

from napari_lymphcad.workflows.grading.entries import CHOICES
from napari_lymphcad.workflows.grading.rates import per_hpf_text
from napari_lymphcad.workflows.grading.result import Result


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def rate_text(rate: Mapping[str, Any] | None) -> str:
    if rate is None:
        return "not counted"
    return (
        f"{per_hpf_text(rate['per_hpf'])} CB/HPF (95% interval {rate['low']:.1f} to {rate['high']:.1f}), "
        f"{rate['per_mm2']:.1f} per mm²: {rate['centroblasts']:,} in {counted(rate['fields'], 'field')}, "
        f"{rate['area_mm2']:.2f} mm²"
    )


def grade_text(part: Result, subtype: str = "") -> str:
    """Of the whole result or of one of its components."""
    grade = part["grade"]
    if grade is None:
        return "No grade"
    name = f"{grade} (reported as 1-2)" if grade < 3 else subtype.upper() or "3 (3A or 3B not stated)"
    return f"{'Provisional' if part['provisional'] else 'Suggested'} grade {name}"


def count_text(part: Result) -> str:
    if part["count"] is None:
        return "No field could be counted."
    if not part["provisional"]:
        return f"Confirmed: {rate_text(part['count'])}."
    done, fields = (part["confirmed"] or {"fields": 0})["fields"], part["count"]["fields"]
    basis = (
        "the machine's calls alone"
        if part["count"] == part["machine"] and not done
        else "the machine's calls where undecided"
    )
    return f"Provisional: {rate_text(part['count'])}. {done} of {fields} reviewed; {basis}."


def part_lines(part: Result, subtype: str) -> list[str]:
    grade = " ".join(filter(None, [f"{grade_text(part, subtype)}.", part["no_grade_because"]]))
    return [count_text(part), grade, *part["notices"]]


def headline(result: Result) -> str:
    count, grade = result["count"], grade_text(result, result["subtype"])
    if count is None:
        return grade
    state = ", provisional" if result["provisional"] and not result["grade"] else ""
    return f"{per_hpf_text(count['per_hpf'])} CB/HPF{state}. {grade}"


def detail_lines(result: Result) -> list[str]:
    """What goes under the `headline`."""
    lines = [count_text(result), *result["notices"], result["no_grade_because"]]
    for part in result["components"]:
        lines.append(" ".join([f"{component_title(part)}:", *part_lines(part, result["subtype"])]))
    second = result["second_read"]
    return list(filter(None, [*lines, second and second_read_text(second), version_text(result)]))


def component_title(part: Result) -> str:
    return f"{part['name'] or 'Outside the components'} ({part['share'] or 0:.0%} of the area outlined)"


def version_text(result: Result) -> str:
    if signed := result["signed"]:
        later = " A later version exists." * result.get("superseded", False)
        return f"Version {result['version']}, signed off by {signed['reader']} on {signed['time'][:10]}.{later}"
    earlier = result["earlier_versions"]
    return "Not signed off." + (f" Changed since version {len(earlier)}, which is kept." if earlier else "")


def second_read_text(second: Mapping[str, Any]) -> str:
    kappa, f1 = ("undefined" if second[name] is None else f"{second[name]:.2f}" for name in ("kappa", "f1"))
    first, other = (sum(field[which] for field in second["fields"]) for which in ("first", "second"))
    names, differing = [", ".join(readers) for readers in second["readers"]], second["disagreements"]
    return (
        f"{names[0]} counted {first} and {names[1]} counted {other}. On {second['cells_compared']:,} candidates, "
        "kappa is "
        f"{kappa} and F1 {f1}. {sum(bool(cell['settled']) for cell in differing)} of "
        f"{counted(len(differing), 'disagreement')} settled."
    ) + " The second read has changed since this comparison." * (not second["is_current"])


def whole_slide_lines(whole: Mapping[str, Any]) -> dict[str, str]:
    share, rate = whole["follicle_share_of_tissue"], whole["centroblasts_per_hpf"]
    lines = {"Follicles": f"{whole['follicles']:,}" + (f", {share:.1%} of the tissue" if share else "")}
    if left_out := whole["follicles"] - whole["follicles_graded"]:
        lines["Follicles"] += f"; {left_out} reactive or excluded, and not counted"
    if rate is not None:
        lines["Over all follicles"] = (
            f"{rate:.1f} CB/HPF: {whole['centroblasts']:,} in {whole['follicle_area_mm2']:.2f} mm², of which "
            f"{whole['centroblasts_confirmed']:,} confirmed and the rest the machine's calls"
        )
    if spots := whole["hot_spots"]:
        rates = ", ".join(f"{spot['centroblasts_per_hpf']:.0f}" for spot in spots)
        lines["Hot spots"] = f"{rates} CB/HPF. These are the fullest fields, and are not used for the grade"
    return lines


def places_to_look(whole: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """What a mean would hide, each with its `x` and `y`."""
    return [
        *(
            (f"Sheet of large cells outside follicles, {sheet['area_mm2']:.2f} mm²: possible transformation", sheet)
            for sheet in whole["large_cell_sheets"]
        ),
        *(
            (f"Follicle far above the rest: {follicle['centroblasts_per_hpf']:.0f} CB/HPF", follicle)
            for follicle in whole["follicles_far_above"]
        ),
    ]


def entry_lines(result: Result) -> dict[str, str]:
    titles = {"diagnosis": "Reader's diagnosis", "pattern": "Pattern, by the reader"}
    return {title: CHOICES[name][result[name]] for name, title in titles.items() if result[name]}


def paragraph(result: Result) -> str:
    """To paste into a laboratory system."""
    whole = result["whole_slide"]
    sentences = [f"Case {result['identifier']}." * bool(result["identifier"])]
    sentences += [f"{title}: {value}." for title, value in entry_lines(result).items()]
    sentences.append(
        f"Centroblasts (CB) were counted in follicles, per high-power field (HPF) of {result['field_area_mm2']} mm²."
    )
    for part in (result, *result["components"]):
        sentences += [f"{component_title(part)}:" * bool(result["components"]), *part_lines(part, result["subtype"])]
    if not result["provisional"]:
        sentences.append(f"Machine count before review: {rate_text(result['machine'])}.")
    sentences += [f"{title}: {value}." for title, value in whole_slide_lines(whole).items()]
    if sheets := len(whole["large_cell_sheets"]):
        sentences.append(
            f"{counted(sheets, 'sheet')} of large cells outside follicles flagged: possible transformation."
        )
    if high := len(whole["follicles_far_above"]):
        sentences.append(f"{counted(high, 'follicle')} far above the rest.")
    sentences += [
        second_read_text(result["second_read"]) if result["second_read"] else "",
        *result["caveats"],
        result["rule"],
    ]
    sentences.append(f"Pixel size {result['mpp']:.4g} µm ({result['mpp_source']}).")
    sentences += [f"Read by {', '.join(result['readers'])}." * bool(result["readers"]), version_text(result)]
    return " ".join(filter(None, [*sentences, f"LymphCAD {result['lymphcad']}, for research use."]))
