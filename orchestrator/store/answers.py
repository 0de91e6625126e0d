"""Keeps a sweep's result rows in step with what the scheduler decides."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, and_, bindparam, case, select, update

from orchestrator.datasheets import datasheet_of
from orchestrator.records import Answer, Pending
from orchestrator.rows.measured import key_of, row_of
from orchestrator.spec.columns import KEY, Row
from orchestrator.store.backend import upsert
from orchestrator.store.schema import answers

_EMPTY_ROW = dict.fromkeys(answers.c.keys())

_this_point = update(answers).where(*(answers.c[k] == bindparam(f"its_{k}") for k in KEY[:-1]))
_in_view = _this_point.where(answers.c.standing != "superseded")

_SUPERSEDE = _in_view.values(standing="superseded")

# A row stays in view while its point is pending, unless a changed limit or a retry overturned it.
_still_true = and_(answers.c.status == "ok", answers.c.batch == bindparam("its_batch"))
_elsewhere = answers.c.environment != bindparam("its_environment")
_REOPEN = _in_view.values(standing=case((_still_true | _elsewhere, "outdated"), else_="superseded"))


def settle(connection: Connection, sweep: str, label: str, settled: Sequence[Answer]) -> None:
    rows = [_row(sweep, label, answer) for answer in settled]
    if rows:
        connection.execute(_SUPERSEDE, [{f"its_{key}": row[key] for key in KEY} for row in rows])
        insert = upsert(connection, answers)
        replace = insert.on_conflict_do_update(index_elements=KEY, set_=dict(insert.excluded))
        connection.execute(replace, rows)


def reopen(connection: Connection, sweep: str, label: str, pending: Sequence[Pending]) -> None:
    keys = [
        {f"its_{name}": value for name, value in key_of(sweep, label, each).items()}
        | {"its_batch": each.needs.batch}
        for each in pending
    ]
    if keys:
        connection.execute(_REOPEN, keys)


def mark_membership(
    connection: Connection, sweep: str, belongs: Callable[[str, str, str], bool]
) -> None:
    """Hide the rows of points that left the sweep, under every label, and show those that are back.

    `belongs` takes a point's id and a device's name and type.
    """
    columns = answers.c.point_id, answers.c.device, answers.c.device_type, answers.c.in_sweep
    stored = connection.execute(select(*columns).where(answers.c.sweep == sweep).distinct())
    changes = [
        {"its_point_id": id_, "its_device": device, "in_sweep": not in_sweep}
        for id_, device, device_type, in_sweep in stored
        if belongs(id_, device, device_type) != in_sweep
    ]
    if changes:
        labels = select(answers.c.label).where(answers.c.sweep == sweep).distinct()
        for label in connection.scalars(labels).all():
            rows = [change | {"its_sweep": sweep, "its_label": label} for change in changes]
            connection.execute(_this_point, rows)


def _row(sweep: str, label: str, answer: Answer) -> Row:
    datasheet = datasheet_of(answer.environment.device)
    return {
        **_EMPTY_ROW,
        **key_of(sweep, label, answer),
        **row_of(answer),
        "datasheet_flops_per_s": datasheet.flops_per_s.get(answer.ran.precision),
        "datasheet_bytes_per_s": datasheet.bytes_per_s,
        "standing": "settled",
        "in_sweep": True,
    }


def answered_points(connection: Connection, sweep: str, label: str) -> dict[str, set[str]]:
    """For each device, the ids of the points that have or once had a row."""
    found: dict[str, set[str]] = {}
    query = select(answers.c.device, answers.c.point_id)
    for device, id_ in connection.execute(query.filter_by(sweep=sweep, label=label)):
        found.setdefault(device, set()).add(id_)
    return found


def outdated_keys(connection: Connection) -> set[tuple[str, ...]]:
    query = select(*(answers.c[name] for name in KEY)).where(answers.c.standing == "outdated")
    return set(map(tuple, connection.execute(query)))
