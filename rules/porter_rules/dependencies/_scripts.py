"""CUDA in a shell's commands, wherever they stand."""

import re
from collections.abc import Iterable, Iterator

from porter.rule import Finding, SourceFile

from .._facts.cuda import ARCHITECTURES_VARIABLE, HOME, VARIABLE
from .._facts.runtime import tables
from .._facts.targets import plugins_of, target_of
from .._facts.vendor import Vendor
from .._facts.vendors import among
from ._commands import calls
from ._requirements import requirement
from ._tools import TOOL, TOOLS, tool, toolkit

_REST = r"((?:\\\r?\n|[^\r\n;|&])*)"
_INSTALL = rf"\b(?:pip3?|conda|mamba|micromamba|uv|poetry|pdm|pixi)(?:[ \t]+-\S+)*[ \t]+(?:install|add|create)\b{_REST}"
_SWAP = r"""(?:module|ml)[ \t]+(?:swap|switch)(?:[ \t]+-\S+)*(?:[ \t]+[^\s;|&]+(?=[ \t]+(?:\\\s+)?["']?[A-Za-z$]))?"""
"""Up to the module that it loads, which is the last of one or two."""
_LOAD = (
    rf"\b(?:module(?:[ \t]+-\S+)*[ \t]+(?:load|add)|{_SWAP}|(ml))[ \t]+"
    rf"(?!\s|=|(?:av|avail|help|list|restore|rm|save|show|spider|swap|switch|unload|use|whatis)\s){_REST}"
)
"""Group 1 is Lmod's short form, which loads unless one of its other commands follows."""
_AFTER_OPTION = re.compile(r"(?<!\S)--?\w[^\s;&|)]*[ \t]+$")
_MODULE = re.compile(r"""(?<!\s-)(?<!>)(?<!> )\b((?i:cuda|cudnn|nccl)[^\s"')]*)""")
"""`ml -cuda` unloads, and `> cuda.log` is a file."""
_TOOL = re.compile(TOOL)
_OWN_IMAGE = "take the image as a build argument, and give each backend its vendor's"
SYSTEM = (
    (
        r"cuda-(?:toolkit|nvcc|cudart)[\w.-]*|libcudnn\d[\w-]*|libnccl\d?[\w-]*",
        "this package is CUDA's",
        "let each backend's image bring its own",
    ),
    (
        r"(?:[\w.-]+/)*nvidia/[\w.-]+[:@][\w.:${}-]+|pytorch/pytorch(?::latest)?(?![\w./:-])|nvcr\.io/[\w./:${}-]+",
        "this image is built on CUDA",
        _OWN_IMAGE,
    ),
    (r"[\w.-]+/[\w./-]+:[\w.${}-]*(?:cuda|cu1\d)[\w.${}-]*", "this image is built on CUDA", _OWN_IMAGE),
    (
        r"nvidia\.com/(?:gpu|mig)[\w.-]*",
        "this asks for NVIDIA's GPUs",
        "ask for the resource of the vendor's device plug-in",
    ),
    (
        r"""(?:(?:runtime(?:ClassName)?|driver)["']?: *|--runtime[ =])["']?nvidia\b|gpus: *all\b"""
        r"""|--gpus\b(?=[ =]+["']?(?:all|device))""",
        "this uses NVIDIA's container runtime",
        "use the vendor's",
    ),
)
"""System packages, images and requests for GPUs: a pattern, a message and a remedy."""


def in_places(file: SourceFile, code: str, places: Iterable[tuple[str, str, str]]) -> Iterator[Finding]:
    """A finding where one of the patterns starts a word. The first of them wins."""
    seen = set()
    for pattern, message, remedy in places:
        for match in re.finditer(rf"(?<![\w./-])(?:{pattern})", code):
            if match.start() not in seen:
                seen.add(match.start())
                yield file.report(match, message, remedy)


def in_commands(file: SourceFile, code: str) -> Iterator[Finding]:
    """The variables, programs, folders and packages in `code`: the file's text without its comments."""
    yield from _variables(file, code)
    tools = dict(calls(code, TOOLS))
    for start, end in tools.items():
        yield tool(file, (start, end), code[start:end])
    for match in re.finditer(HOME, code):
        if not (path := _TOOL.match(code, match.start(), match.end() + 99)) or path.start(1) not in tools:
            yield toolkit(file, match, "the environment")
    loads = list(re.finditer(_LOAD, code))
    spans = calls(code, ["ml"]) if any(command[1] for command in loads) else ()
    # `ml` is a common name for a package, an image and a namespace.
    short = {start for start, _ in spans if not _AFTER_OPTION.search(code, max(start - 40, 0), start)}
    for command in loads:
        if (not command[1] or command.start() in short) and (name := _MODULE.search(code, *command.span(2))):
            yield file.report(name.span(1), f"the module `{name[1]}` is CUDA's", "load each backend's own modules")
    for command in re.finditer(_INSTALL, code):
        for word in re.compile(r"""[^\s"'\\]+""").finditer(code, *command.span(1)):
            if finding := requirement(file, word, word[0]):
                yield finding


def _variables(file: SourceFile, code: str) -> Iterator[Finding]:
    """Each variable where it is set, or, if the script only reads it, where it first does."""
    places: dict[str, list[re.Match[str]]] = {}
    for match in re.finditer(rf"(?<![\w/.-])(?:{VARIABLE})\b", code):
        places.setdefault(match[0], []).append(match)
    for name, matches in places.items():
        vendors = target_of(file).vendors or among(plugins_of(file))
        advice = [each for vendor in vendors if (each := _advice(vendor, name, code))]
        for match in [match for match in matches if code.startswith("=", match.end())] or matches[:1]:
            if advice:
                yield file.report(match, f"`{name}` is a setting of CUDA's, which others ignore", advice[0])


def _advice(vendor: Vendor, name: str, code: str) -> str | None:
    is_scaled = name == ARCHITECTURES_VARIABLE
    own = vendor.architectures_variable if is_scaled else tables.equivalent_variable(name, vendor.variables)
    if not own:
        return "see whether the backend has a setting like it"
    remedy = f"{vendor.title} reads `{own}`; set that too" + ", with its own architectures" * is_scaled
    return None if re.search(rf"\b{own}\b", code) else remedy
