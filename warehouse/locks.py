"""Locks that spare two jobs the same work. No result depends on them: each file counts once."""

import errno
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """The system frees a killed job's lock. Where it has no locks, this goes on without.

    A marker file in its place would outlive a job that is killed and requeued on another host.
    """
    lock = FileLock(path, fallback_to_soft=False)
    with ExitStack() as held:
        try:
            held.enter_context(lock.acquire(blocking=False))
        except Timeout:
            on_wait()
            held.enter_context(lock.acquire())
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
        yield
