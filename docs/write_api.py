"""Write docs/api from the docstrings and the commands' help.

Usage: python docs/write_api.py
"""

import ast
import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from typer.main import get_command

from spikewright.simulations.cli import app

PACKAGES = ("simulations", "models", "learning", "encoders", "datasets", "analysis")
FOLDER = Path(__file__).parent / "api"
NOTICE = "<!-- Written by docs/write_api.py. Edit the source, and run it again. -->"
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def pages() -> dict[str, str]:
    """Return each page's text, by its file's name."""
    parts = {name: package(name) for name in PACKAGES} | {"commands": commands()}
    return {
        f"{name}.md": "\n\n".join([NOTICE, *filter(None, blocks)]) + "\n"
        for name, blocks in parts.items()
    }


def package(name: str) -> Iterator[str]:
    module = import_module(f"spikewright.{name}")
    members = {each: getattr(module, each) for each in sorted(module.__all__, key=str.lower)}
    members = {each: value for each, value in members.items() if callable(value)}
    yield f"# `{module.__name__}`"
    yield inspect.getdoc(module) or ""
    yield ", ".join(f"[{each}](#{each.lower()})" for each in members)
    for each, value in members.items():
        node = definition(value)
        yield f"## {each}"
        yield f"```text\n{signature(value)}\n```"
        yield from docstring(ast.get_docstring(node) or "")
        if inspect.isclass(value):
            yield "\n".join(attributes(value))
        path = "/".join(value.__module__.split(".")[1:]) + ".py"
        bases = [f"`{base.__name__}`" for base in ancestors(value)[1:2] if base.__name__ in members]
        yield f"Source: [{path}](../../{path})." + "".join(f" Derives from {b}." for b in bases)


@functools.cache
def definitions(module: str) -> dict[str, Any]:
    tree = ast.parse(inspect.getsource(import_module(module)))
    return {node.name: node for node in tree.body if hasattr(node, "decorator_list")}


def definition(value: Any) -> Any:
    return definitions(value.__module__)[value.__name__]


def ancestors(value: Any) -> list[type]:
    """A class and those of its bases that are ours."""
    order = getattr(value, "__mro__", ())
    return [each for each in order if each.__module__.startswith("spikewright.")]


def arguments(function: ast.FunctionDef) -> str:
    """Names and defaults as the source has them, so that no library's repr gets in."""
    bare = ast.parse(ast.unparse(function)).body[0].args
    for each in ast.walk(bare):
        if isinstance(each, ast.arg):
            each.annotation = None
    return re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(bare))


def signature(value: Any) -> str:
    if not inspect.isclass(value):
        listed = arguments(definition(value))
    else:
        body = [node for each in ancestors(value) for node in definition(each).body]
        made = [node for node in body if getattr(node, "name", "") == "__init__"]
        listed = arguments(made[0]) if made else ", ".join(fields(value))
    return textwrap.fill(
        f"{value.__name__}({listed})", 96, subsequent_indent="    ", break_on_hyphens=False
    )


def fields(value: type) -> Iterator[str]:
    """The arguments of a dataclass or a named tuple."""
    names = getattr(value, "__match_args__", ())
    for each in reversed(ancestors(value)):
        for node in definition(each).body:
            if isinstance(node, ast.AnnAssign) and (name := node.target.id) in names:
                default = ast.unparse(node.value) if node.value else ""
                if default.startswith("field("):
                    default = "..." if "default" in default else ""
                yield f"{name}={default}" if default else name


def attributes(value: type) -> Iterator[str]:
    """List a class's own public fields, properties and methods that have a docstring."""
    for node, following in pairwise([*definition(value).body, None]):
        if isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr):
            name, text = node.target.id, following.value.value
        elif isinstance(node, ast.FunctionDef):
            plain = any("property" in ast.unparse(each) for each in node.decorator_list)
            name = node.name if plain else f"{node.name}({arguments(node)})"
            text = HEADING.split(ast.get_docstring(node) or "")[0]
        else:
            continue
        if text and not name.startswith("_"):
            yield f"- `{name}`: {inline(text)}"


def docstring(text: str) -> Iterator[str]:
    """Turn numpydoc into Markdown."""
    summary, *sections = HEADING.split(text)
    yield summary.strip().replace("``", "`").replace("::\n", ":\n")
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
            continue
        rows = [f"| {title.lower()} | type | meaning |", "| --- | --- | --- |"]
        for entry in re.split(r"\n(?=\S)", body.strip()):
            head, _, meaning = entry.partition("\n")
            name, _, kind = head.partition(" : ")
            cells = (inline(each).replace("|", r"\|") for each in (f"`{name}`", kind, meaning))
            rows.append(f"| {' | '.join(cells)} |")
        yield "\n".join(rows)


def inline(text: str) -> str:
    return " ".join(text.split()).replace("``", "`")


def commands() -> Iterator[str]:
    yield "# Commands"
    for name, command in get_command(app).commands.items():
        yield f"## {name}"
        yield inline(command.help)
        rows = ["| argument | default | meaning |", "| --- | --- | --- |"]
        for each in command.params:
            names = "`, `".join([*each.opts, *each.secondary_opts])
            names = names if names.startswith("-") else names.upper()
            default = "" if each.default is None or each.default is False else each.default
            rows.append(f"| `{names}` | {default} | {each.help or ''} |")
        yield "\n".join(rows)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
