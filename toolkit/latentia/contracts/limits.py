"""Refuse a job that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from latentia.contracts.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The machine's memory, or less under a container's or a scheduler's cap."""
    limits = [psutil.virtual_memory().total]
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(k)[0] for k in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
        if _CONTAINER_LIMIT.exists():
            limits.append(int(_CONTAINER_LIMIT.read_text().replace("max", "0")))
    return min(limit for limit in limits if limit > 0)


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    if n_bytes > (limit := memory_limit()):
        raise InputError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, and this process may use "
            f"{limit / 1e9:,.1f} GB. {remedy}"
        )
