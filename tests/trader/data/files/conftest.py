import pytest

from trader.data.files import read_price_file


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to X.csv and read it with the given format settings."""

    def write_and_read(content, name="X.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_price_file(path, settings)

    return write_and_read
