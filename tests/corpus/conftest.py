"""Fixtures shared by the corpus tests."""

import pytest

from newstune import load_corpus


@pytest.fixture(scope="session")
def ecb_ceo(reference_data_directory):
    return load_corpus("ecb-ceo")
