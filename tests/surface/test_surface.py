"""What was once public stays. Lines are only ever added to surface.txt."""

import subprocess
import sys

import pytest

from tests.support.command import ROOT
from tests.surface.listing import PINNED, spelt_by_rules

pinned = set(PINNED.read_text().splitlines())


@pytest.fixture(scope="module")
def current():
    listing = subprocess.run([sys.executable, "-m", "tests.surface.listing"], cwd=ROOT, capture_output=True, text=True)
    assert listing.returncode == 0, listing.stderr
    return set(listing.stdout.splitlines())


def test_nothing_that_was_public_has_gone(current):
    assert sorted(pinned - current) == []


def test_all_that_is_public_is_pinned(current):
    assert sorted(current - pinned) == [], "run: python -m tests.surface.listing --pin"


def test_every_runtime_name_that_a_rule_spells_is_pinned():
    spelt = spelt_by_rules()
    assert len(spelt) > 30
    assert sorted(name for name in spelt if f"runtime {name}" not in pinned) == []
