import pytest

import latentia as lt


@pytest.fixture
def from_text(tmp_path):
    """Save text or bytes as a file, and read it."""

    def save_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return lt.read_table(tmp_path / name, **options)

    return save_and_read
