"""A temporary folder that goes when its process does, even one that is killed."""

import os
import subprocess
import tempfile


def use_swept_folder() -> None:
    """From now on, this process and its forks keep their temporary files in a folder of their own.

    A shell outside their session waits for the last of them to let go of a pipe, and removes it.
    """
    folder = os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(prefix="orchestrate-")
    reader, _held_for_life = os.pipe()
    subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; rm -rf "$0"', folder],
        stdin=reader,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(reader)
