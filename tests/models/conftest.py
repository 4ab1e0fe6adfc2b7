import shutil

import pytest

from caselight.models.discovery import catalogue
from caselight.runtime.files import own_folder


@pytest.fixture
def own_models():
    """The user's folder of models, emptied afterwards."""
    folder = own_folder("data", "models")
    catalogue.cache_clear()
    yield folder
    shutil.rmtree(folder)
    catalogue.cache_clear()
