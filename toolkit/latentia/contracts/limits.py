"""Refuse a job that cannot fit in memory, before it starts."""

import psutil

from latentia.contracts.errors import InputError


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    total = psutil.virtual_memory().total
    if n_bytes > total:
        raise InputError(
            f"{job} would need about {n_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {remedy}"
        )
