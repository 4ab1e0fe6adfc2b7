import pytest

from caselight.registration.register import register
from tests.registration.phantom import baseline, follow_up


@pytest.fixture(scope="session")
def registered():
    return register(baseline(), follow_up())
