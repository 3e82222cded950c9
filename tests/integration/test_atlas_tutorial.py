"""Apart from the other tutorials, to run before test_atlas_z_lag.py makes the shared Atlas's search lag."""

import uuid

import pytest

from tests.integration.test_tutorials import follow

pytestmark = pytest.mark.services


def test_the_tutorial_does_what_it_shows(strict_atlas, tmp_path):
    follow("atlas", tmp_path, {"http://127.0.0.1:21000": strict_atlas, "@tutorial": f"@{uuid.uuid4().hex[:8]}"})
