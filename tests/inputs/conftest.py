import pytest

import gpu_hicode as gh


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file and returns its path."""

    def write_content(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def read_content(write_file):
    """Return a function that reads text or bytes as a graph file."""
    return lambda content, name="edges.csv", **options: gh.read_graph(
        write_file(content, name), **options
    )
