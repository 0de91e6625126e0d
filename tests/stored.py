from sqlalchemy import create_engine
from support import Simulation, device, sweep_of

import orchestrator
from orchestrator.store.answers import answered_points
from orchestrator.store.database import Database
from orchestrator.store.facts import read_facts
from orchestrator.store.location import locate
from orchestrator.store.records import save_records
from orchestrator.store.sweeps import Options, save_devices, save_sweep


class StoredLaunches:
    """Simulated launches against a real store, which is all that they share."""

    def __init__(self, db):
        self.db = db
        self.location = locate(db)
        self.sim = Simulation()

    def launch(self, text, label="default", name="test", on=None, files=None, **options):
        sweep, on = sweep_of(text, name, files), on or device()
        with Database(self.location, writing=True) as database:
            with database.transaction(write=True) as connection:
                save_sweep(connection, sweep, sweep.grid.points(), Options(label))
                self.sim.facts = read_facts(connection, label)
                options["tried"] = answered_points(connection, sweep.name, label)

            def record(instructions):
                save_records(database, sweep.name, label, instructions)

            self.sim.launch(text, on=on, record=record, files=files, **options)
            with database.transaction(write=True) as connection:
                save_devices(connection, sweep, [on], self.sim.source.totals())
        return self.sim

    def rows(self, **options):
        return orchestrator.results(db=self.db, **options).to_pylist()

    def status(self):
        return orchestrator.status("test", db=self.db)

    def sql(self, statement):
        engine = create_engine(
            self.location if isinstance(self.db, str) else f"sqlite:///{self.db}"
        )
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            rows = result.all() if result.returns_rows else None
        engine.dispose()
        return rows
