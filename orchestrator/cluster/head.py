"""The program that hosts a private Ray, as the leader of a session of its own.

It forks the head, then waits for its standard input to close, which happens however the driver
ends. Then it kills the whole session and removes Ray's files. Left alone, some of Ray's processes
outlive a killed driver by a minute.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import psutil

from orchestrator.cluster.settings import PRIVATE_TPU, private_home

_LONGEST_TEMP_DIR = 20  # Ray's socket paths, which start with it, must stay under 104 bytes
OBJECT_STORE_BYTES = 80 * 2**20  # about Ray's minimum; by default it takes 30% of memory


def kill_session(leader: int) -> None:
    """End every process of the session, except the caller."""
    for _ in range(200):
        members = [process for process in psutil.process_iter() if _is_member(process, leader)]
        if not members:
            return
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _is_member(process: psutil.Process, leader: int) -> bool:
    try:
        in_session = os.getsid(process.pid) == leader and process.pid != os.getpid()
        return in_session and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


def _run_head(scratch: Path, driver: TextIO) -> None:
    """Tell the driver the address, and return when any part of Ray has died."""
    os.environ.update(private_home(scratch), TMPDIR=str(scratch))
    os.chdir(scratch)
    from ray._private.accelerators.tpu import TPUAcceleratorManager
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class BareNode(Node):
        def start_api_server(self, **_: object) -> None:
            """With the dashboard off, Ray would still wait seconds for one that reports usage."""

    chips = TPUAcceleratorManager.get_current_node_num_accelerators()
    parameters = RayParams(
        resources={"TPU": 0, PRIVATE_TPU: chips},
        object_store_memory=OBJECT_STORE_BYTES,
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        temp_dir=str(scratch),
    )
    node = BareNode(parameters, head=True)
    _tell(driver, address=node.gcs_address, scratch=str(scratch))
    os.wait()


def _tell(driver: TextIO, **message: str) -> None:
    print(json.dumps(message), file=driver, flush=True)


def _main(driver: TextIO) -> None:
    os.set_inheritable(driver.fileno(), False)
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMP_DIR
    scratch = tempfile.mkdtemp(prefix="orch-", dir=None if short else "/tmp")
    if os.fork() == 0:
        try:
            _run_head(Path(scratch), driver)
        except Exception as error:
            _tell(driver, error=str(error))
        finally:
            os._exit(1)
    driver.close()
    sys.stdin.read()
    kill_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    to_driver = os.fdopen(int(sys.argv[1]), "w")
    try:
        _main(to_driver)
    except OSError as problem:
        _tell(to_driver, error=str(problem))
