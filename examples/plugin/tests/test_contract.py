import pytest

from soilscape.testing import CHECKS


@pytest.mark.parametrize("check", CHECKS)
def test_contract(check):
    check("knn")
