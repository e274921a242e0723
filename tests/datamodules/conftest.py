import pytest
from support.datasets import write_acdc


@pytest.fixture
def acdc(tmp_path, cine):
    return write_acdc(tmp_path / "acdc", cine)
