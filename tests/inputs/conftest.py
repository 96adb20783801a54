import pytest

from reports.inputs import Reading, read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads text or bytes as a file, with the options of `Reading`."""
    path = tmp_path_factory.mktemp("files") / "data.csv"

    def write_and_read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Reading(**options))

    return write_and_read
