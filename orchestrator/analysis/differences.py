"""What differs between the environments of two sides."""

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.records import Environment
from orchestrator.spec.columns import Row
from orchestrator.units import format_size
from workers.protocol import FRAMEWORKS

Environments = Mapping[tuple[str, str], Environment]  # by id and device


def differences(pairs: Sequence[tuple[Row, Row]], environments: Environments) -> list[str]:
    found = dict.fromkeys(each for pair in pairs for each in _of_pair(pair, environments))
    hosts = [sorted({pair[side].get("host") or "" for pair in pairs} - {""}) for side in (0, 1)]
    if all(hosts) and hosts[0] != hosts[1]:
        found["host: " + " → ".join(map(", ".join, hosts))] = None
    return list(found)


def _of_pair(pair: tuple[Row, Row], environments: Environments) -> Iterator[str]:
    a, b = (_traits(row, environments) for row in pair)
    apart = [name for name in a if a[name] and b.get(name) and a[name] != b[name]]
    for name in apart:
        if name != "environment":
            yield f"{name}: {a[name]} → {b[name]}"
    if apart == ["environment"]:
        yield "something that rows do not show: cores, memory, a package or your model's source"


def _traits(row: Row, environments: Environments) -> dict[str, object]:
    """A file has only the first few; the store knows what each hash stands for."""
    traits = {
        name: row.get(name)
        for name in ("device", "cloud_device", "threads", "driver_version", "environment")
    }
    traits["framework"] = f"{row['framework']} {row.get('framework_version') or ''}".strip()
    if known := environments.get((row["environment"], row["device"])):
        traits |= zip(FRAMEWORKS[known.framework].packages[1:], known.versions[1:], strict=True)
        traits |= {
            "cores": known.cores,
            "memory": format_size(known.memory_bytes),
            "host's CPU and power limit": known.surroundings,
            f"source of {row['model']}": known.source,
            "measuring method": known.method_version,
        }
    return traits
