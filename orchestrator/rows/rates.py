"""The columns that follow from a step's time, by the formulas in the table of columns."""

from orchestrator.spec.columns import INPUTS, RATES, Row
from workers.frameworks import multiplied_in


def peak_precision(row: Row) -> str:
    """Return the type in which the row's step multiplies, whose peak it is held against."""
    return multiplied_in(row["framework"], row["precision"], row.get("weights"))


def apply_formulas(known: Row) -> Row:
    """Return each rate whose inputs are known. They may be numbers or SQL expressions."""
    found: Row = {}
    for name, formula in RATES.items():
        inputs = [found.get(key) if key in RATES else known.get(key) for key in INPUTS[name]]
        if all(value is not None for value in inputs):
            found[name] = formula(*inputs)
    return found


def rates(
    row: Row,
    peak_flops_per_s: float | None = None,
    peak_bytes_per_s: float | None = None,
    price: float | None = None,
) -> Row:
    """Return the rates that can be known of a row. The peaks are for all of its chips."""
    if row["status"] != "ok" or not row.get("step_ms"):
        return {}
    peak = {"peak_flops_per_s": peak_flops_per_s or None}
    others = {"peak_bytes_per_s": peak_bytes_per_s or None, "price": price or None}
    found = apply_formulas(row | peak | others)
    return found | peak if peak_flops_per_s else found
