"""Runs a task in a process of its own.

Unlike a thread, a process can be ended when it hangs, and it gives back all its memory on exit.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from loky.backend import get_context
from loky.backend.reduction import dumps
from loky.backend.utils import kill_process_tree

log = logging.getLogger("trader")

POLL_SECONDS = 0.1
# How long a process may take to exit. A forecaster may have left a thread running in it.
EXIT_SECONDS = 5.0

Result = TypeVar("Result")


def in_own_process(task: Callable[[], Result], seconds: float, cancel: threading.Event) -> Result:
    """Return the task's result. What it logs is logged here.

    Raises TimeoutError after `seconds` or once `cancel` is set, and ChildProcessError if the
    process ends without a result. Either way, the process and its own workers are gone.
    """
    context = get_context("loky")  # Unlike "spawn", it does not run the caller's script again.
    ours, theirs = context.Pipe()
    process = context.Process(name="trader", target=_child, args=(theirs, log.getEffectiveLevel()))
    deadline = time.monotonic() + seconds
    with theirs:
        process.start()
    try:
        ours.send_bytes(dumps(task))  # This also pickles what a notebook defined.
        while time.monotonic() < deadline and not cancel.is_set():
            if ours.poll(POLL_SECONDS):
                message = ours.recv()
                if not isinstance(message, logging.LogRecord):
                    process.join(EXIT_SECONDS)
                    return cast(Result, message)
                log.handle(message)
        raise TimeoutError("A process ran for too long, and was ended.")
    except (EOFError, ConnectionError):
        raise ChildProcessError("A process was killed, ran out of memory or crashed.") from None
    finally:
        if process.is_alive():
            kill_process_tree(process)
        ours.close()


class _ToParent(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        cast(Connection, self.queue).send(record)


def _child(parent: Any, log_level: int) -> None:
    # Ctrl-C and systemd signal every process of the service. The parent decides when this one ends.
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, lambda *_: None)
    log.setLevel(log_level)
    log.addHandler(_ToParent(parent))
    task = parent.recv()
    threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
    parent.send(task())


def _exit_with_parent(parent: Connection) -> None:
    """The parent sends nothing after the task, so this wakes only if the parent has died."""
    with suppress(OSError):
        parent.poll(None)
    os._exit(1)
