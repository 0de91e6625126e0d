"""The columns that follow from a step's time. The store's views compute the same in SQL."""

from orchestrator.spec.columns import Row


def rates(
    row: Row,
    peak_flops_per_s: float | None = None,
    peak_bytes_per_s: float | None = None,
    price: float | None = None,
) -> Row:
    """Those that can be known. The peaks are for all of the row's chips, the price for one."""
    step_ms = row.get("step_ms")
    if row["status"] != "ok" or not step_ms:
        return {}
    found = {"throughput": 1000 * row["batch"] / step_ms}
    if price:
        found["examples_per_cost"] = 3_600_000 * row["batch"] / step_ms / (price * row["chips"])
    if peak_flops_per_s:
        found["peak_flops_per_s"] = peak_flops_per_s
    if row.get("flops") is not None:
        found["flops_per_s"] = 1000 * row["flops"] / step_ms
        if peak_flops_per_s:
            found["flops_utilization"] = found["flops_per_s"] / peak_flops_per_s
    if row.get("bytes_moved") and peak_bytes_per_s:
        found["bandwidth_utilization"] = 1000 * row["bytes_moved"] / step_ms / peak_bytes_per_s
    return found
