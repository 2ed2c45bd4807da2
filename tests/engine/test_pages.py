import pytest

from porter.core.options import Options
from porter.engine import registry
from porter.testing import assert_examples

RULES = registry.known_rules(Options())


# These need a compiler's output, installed packages or a running program, and have tests of their own.
EXEMPT = {"compiler-error", "cuda-dependency"}
EXEMPT |= {name for name, rule in RULES.items() if rule.family == "verify"}


@pytest.mark.parametrize("name", sorted({name for name, rule in RULES.items() if not rule.whole_project} - EXEMPT))
def test_the_examples_on_a_page_hold(name):
    assert_examples(RULES[name])


def test_a_familys_own_lists_hide_none_of_its_rules():
    for rule in registry.known_rules(Options()).values():
        for target in rule.targets:
            for language in rule.languages:
                assert rule in registry.enabled(Options(target=target, dependencies=True), language, rule.whole_project)
