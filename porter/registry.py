"""Finds the rules, and picks those that a run uses."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType

import porter_rules

from .declare import Rule
from .errors import UsageError, unknown
from .options import Options

TARGETS = porter_rules.TARGETS
UNUSED = "unused-suppression"


def rules_in(module: ModuleType, language: str = "", target: str = "") -> Iterator[Rule]:
    """The rules that a module declares, and for a package those of every public module below it.

    A family may list its `LANGUAGES` or `TARGETS`, so that a run for another does not pay to import it.
    """
    for wanted, listed in ((language, "LANGUAGES"), (target, "TARGETS")):
        if wanted and hasattr(module, "__path__") and wanted not in getattr(module, listed, (wanted,)):
            return
    for value in vars(module).values():
        if isinstance(value, Rule) and value.check.__module__ == module.__name__:
            yield value
    for folder in getattr(module, "__path__", ()):
        for entry in sorted(os.listdir(folder)):
            name, suffix = os.path.splitext(entry)
            is_module = suffix == ".py" or os.path.isfile(os.path.join(folder, entry, "__init__.py"))
            if is_module and name.isidentifier() and not name.startswith("_"):
                yield from rules_in(import_module(f"{module.__name__}.{name}"), language, target)


def by_name(rules: Iterable[Rule]) -> dict[str, Rule]:
    """Rules in the order of their names, none twice."""
    table: dict[str, Rule] = {}
    for rule in sorted(rules, key=lambda rule: rule.name):
        if table.setdefault(rule.name, rule) is not rule:
            homes = f"{table[rule.name].check.__module__} and {rule.check.__module__}"
            raise UsageError(f"two rules are named `{rule.name}`: in {homes}")
        for target in rule.targets:
            if target not in TARGETS:
                raise unknown("target", target, TARGETS, f"rule `{rule.name}`")
    return table


@cache
def _built_in(language: str = "", target: str = "") -> dict[str, Rule]:
    return by_name(rules_in(porter_rules, language, target))


def known_rules(options: Options, language: str = "") -> dict[str, Rule]:
    """The built-in rules, and those that plugins and these options add. With `language`, at least those that run."""
    additions = (options.plugins, options.renames, options.report_unused_suppressions)
    if any(additions):
        return _with(*additions)
    return _built_in(language, options.target) if language else _built_in()


def nameable_rules(options: Options) -> dict[str, Rule]:
    """The known rules, and the one that a setting could turn on."""
    return known_rules(options._replace(report_unused_suppressions=True))


def rules_of_all(each: Iterable[Options]) -> dict[str, Rule]:
    """Every rule that can have made a finding in a run whose files had these options."""
    return {name: rule for options in set(each) for name, rule in known_rules(options).items()}


def is_built_in(name: str, options: Options) -> bool:
    """Whether a rule comes with Porter, and not from the project or a plugin."""
    return not (options.plugins or options.renames) or name in _built_in()


@cache
def _with(plugins: tuple[str, ...], renames: tuple[tuple[str, str], ...], unused: bool) -> dict[str, Rule]:
    rules = list(_built_in().values())
    for plugin in plugins:
        from .plugins import rules_of

        rules += rules_of(plugin)
    if renames:
        from .configured.rename import rename_rule

        rules.append(rename_rule(renames))
    if unused:
        from .configured.unused_suppression import RULE

        rules.append(RULE)
    return by_name(rules)


def check_names(names: Iterable[str], options: Options, where: str) -> None:
    """Raise unless each name is a rule or a family."""
    for name in names:
        # Most names are those of rules for Python, and then the others need not be imported.
        if name not in _names(options, "python") and name not in (known := _names(options)):
            raise unknown("rule", name, known, where)


def _names(options: Options, language: str = "") -> set[str]:
    rules = known_rules(options, language)
    return {UNUSED, *rules, *(rule.family for rule in rules.values())}


@cache
def enabled(options: Options, language: str, whole_project: bool = False) -> tuple[Rule, ...]:
    """The rules that run on a language. One that does not list the target only reports."""
    borrowed = porter_rules.REPORTS_FROM.get(options.target) if language == "python" else None
    return tuple(
        rule
        for rule in known_rules(options, language).values()
        if language in rule.languages
        and rule.whole_project == whole_project
        and (options.target in rule.targets or borrowed in rule.targets)
        and (not options.select or rule.name == UNUSED or is_named(rule, options.select))
        and not is_named(rule, options.ignore)
    )


def is_named(rule: Rule, names: tuple[str, ...]) -> bool:
    """Whether `names` holds the rule or its family."""
    return rule.name in names or rule.family in names
