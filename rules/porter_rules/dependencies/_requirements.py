"""What to say of a CUDA-only package."""

import re

from porter.rule import Finding, SourceFile, manifests

from .._facts.packages import PACKAGES, Package
from .._facts.targets import target_of

_FILLED_IN = r"cu(?:da)?\$\{?\w+\}?"
"""How a wheel names its CUDA, where a script gives the version."""
_IN_ADDRESS = rf"(?:[/+_]|%2B)(cu\d+(?![a-z\d])|{_FILLED_IN}|\$\{{?CUDA\w*\}}?)"


def own_build(file: SourceFile, package: Package) -> str | None:
    """What the target's vendor offers under the package's import name."""
    vendor = target_of(file).vendor
    return vendor.packages.get(package.modules[0]) if vendor and package.modules else None


def remedy(file: SourceFile, package: Package, step: str) -> str:
    """What to do, for the target at hand."""
    return own_build(file, package) or f"{step}: {package.instead}"


def is_for_cuda(group: str) -> bool:
    """Whether the name of an extra or a file says that what it lists is for CUDA."""
    return re.search(r"(?i)(?<![a-z])(?:cuda|cu\d|nvidia)", group) is not None


def may_require_cuda(text: str) -> bool:
    """A quick test, which spares most files their parser."""
    patterns = (r"cu\d|flash-attention", *filter(None, (package.distributions for package in PACKAGES)))
    return re.search("|".join(patterns), re.sub(r"[_.]", "-", text.lower())) is not None


def _package(project: str) -> Package | None:
    name = project.replace("flash-attention", "flash-attn")
    return next((each for each in PACKAGES if re.fullmatch(each.distributions, name)), None)


def requirement(file: SourceFile, where: object, text: str, extra: str = "") -> Finding | None:
    """The finding for one requirement, if it is for CUDA alone. `text` may be an option or a URL, as for pip."""
    wanted = manifests.requirement(text) if may_require_cuda(text) else None
    if wanted and (package := _package(wanted.project)):
        step = f"on other backends install without `{extra}`" if extra else "move it to an extra named `cuda`"
        return file.report(where, f"`{wanted.name}` is a CUDA-only dependency", remedy(file, package, step))
    if re.search(r"://|/(?:whl|wheels|label)/", text) and (index := re.search(_IN_ADDRESS, text)):
        return file.report(where, f"this index serves builds for CUDA (`{index[1]}`)", "let each backend name its own")
    if re.search(f"[-+]{_FILLED_IN}", text):
        return file.report(where, f"`{text}` is a build for CUDA", "let each backend install its own build")
    if wanted is None:
        return None
    builds = re.findall(r"\+\w*cu\d+|=\S*cuda\d\S*", wanted.version)
    builds += [f"[{name}]" for name in sorted(wanted.extras) if re.match(r"(?:and-)?cu(?:da|\d)", name)]
    if builds:
        message = f"`{builds[0]}` selects a build of `{wanted.name}` for CUDA"
        return file.report(where, message, "drop it, and let each backend install its own build")
    return None
