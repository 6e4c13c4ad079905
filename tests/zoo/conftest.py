import shutil

import pytest


@pytest.fixture
def tmp_path(tmp_path):
    """Emptied afterwards: the large networks leave gigabytes."""
    yield tmp_path
    shutil.rmtree(tmp_path)
