"""Stores what a launch learns: its facts, and the result rows that follow from them."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, and_, bindparam, case, select, update

from orchestrator.datasheets import datasheet_of
from orchestrator.records import Fact, PendingPoint, PointResult, family_key
from orchestrator.rows.measured import key_of, row_of
from orchestrator.rows.rates import peak_precision
from orchestrator.spec.columns import KEY, POINT_KEY, Row
from orchestrator.store.database import Database
from orchestrator.store.dbms import batched, insert_if_new, upsert
from orchestrator.store.facts import add_facts, workload_to_json
from orchestrator.store.schema import answers, bases

# These stand in `derived_by` in place of a basis.
WITHDRAWN = ""  # a trial of a search whose goal has changed
TO_DERIVE = "none"  # a row that the next launch must derive again

_EMPTY_ROW = dict.fromkeys(answers.c.keys())
_in_view = update(answers).where(
    *(answers.c[name] == bindparam(f"its_{name}") for name in POINT_KEY),
    answers.c.standing != "superseded",
)
_SUPERSEDE = _in_view.values(standing="superseded")
# A row stays in view while its point is pending, unless a changed limit or a retry overturned it.
_still_true = and_(answers.c.status == "ok", answers.c.batch == bindparam("its_batch"))
_elsewhere = answers.c.environment != bindparam("its_environment")
_REOPEN = _in_view.values(standing=case((_still_true | _elsewhere, "outdated"), else_="superseded"))


def save_records(database: Database, sweep: str, label: str, items: Sequence[object]) -> None:
    """Commit the records among `items`. A round and the rows that follow from it go together.

    Many rows are written in several transactions, each prepared before it takes the write lock.
    """
    facts = [item for item in items if isinstance(item, Fact)]
    latest = {
        (item.environment.device, item.kind_point_id or item.point): item
        for item in items
        if isinstance(item, PointResult | PendingPoint)
    }
    batches = list(batched(latest.values())) or ([[]] if facts else [])
    applied_by = sweep if len(batches) == 1 else None

    def save(facts: list[Fact], batch: list[PointResult | PendingPoint]) -> None:
        results = [item for item in batch if isinstance(item, PointResult)]
        pending = [item for item in batch if isinstance(item, PendingPoint)]
        rows = [_row(sweep, label, result) for result in results]
        reopened = database.run(partial(_reopened, sweep, label, pending)) if pending else []
        basis_rows = [
            basis._asdict() | {"example": workload_to_json(basis.example)}
            for basis in {result.basis for result in results if result.basis}
        ]

        def write(connection: Connection) -> None:
            add_facts(connection, label, facts, applied_by)
            for statement, parameters in (
                (insert_if_new(connection, bases), basis_rows),
                (_REOPEN, reopened),
                (_SUPERSEDE, list(map(_its, rows))),
                (upsert(connection, answers), rows),
            ):
                if parameters:
                    connection.execute(statement, parameters)

        if facts or rows or reopened:
            database.run(write, write=True)

    for index, batch in enumerate(batches):
        save([] if index else facts, batch)


def outdated_keys(connection: Connection) -> set[tuple[str, ...]]:
    query = select(*answers.c[KEY]).where(answers.c.standing == "outdated")
    return set(map(tuple, connection.execute(query)))


def _reopened(
    sweep: str, label: str, pending: list[PendingPoint], connection: Connection
) -> list[Row]:
    """Return the parameters of `_REOPEN`, but for the many points whose family never had a row."""
    families = [family_key(item.point) for item in pending]
    query = select(answers.c.family).filter_by(sweep=sweep, label=label).distinct()
    query = query.where(answers.c.device.in_({item.environment.device for item in pending}))
    with_rows = set(connection.scalars(query.where(answers.c.family.in_(set(families)))))
    return [
        _its(key_of(sweep, label, item)) | {"its_batch": item.needs.batch}
        for item, family in zip(pending, families, strict=True)
        if family in with_rows or item.kind_point_id
    ]


def _its(row: Row) -> Row:
    return {f"its_{name}": row[name] for name in KEY}


def _row(sweep: str, label: str, result: PointResult) -> Row:
    datasheet, row = datasheet_of(result.environment.device), row_of(result)
    return {
        **_EMPTY_ROW,
        **key_of(sweep, label, result),
        **row,
        "datasheet_flops_per_s": datasheet.flops_per_s.get(peak_precision(row)),
        "datasheet_bytes_per_s": datasheet.bytes_per_s,
        "standing": "settled",
        "in_sweep": True,
        "derived_by": result.basis.id if result.basis else TO_DERIVE,
        "family": family_key(result.point),
    }
