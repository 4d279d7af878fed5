"""Write docs/api.md from the docstrings. `make docs` runs it.

The running package says which names are public and where each is defined. griffe reads those
definitions from the source, so types appear as they were written, on every version of Python.
"""

import functools
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import griffe

PAGE = Path(__file__).with_name("api.md")
MODULES = ("goldenv", "goldenv.agents", "goldenv.baselines", "goldenv.simulate", "goldenv.errors")
INTERNAL_BASES = ("Policy", "StrictModel")
"""Base classes whose members are for goldenv's own use."""
WIDTH = 100
INTRODUCTION = """\
# API reference

`make docs` builds this page from the docstrings, so edit those and not this. The examples assume:

```py
import numpy as np
import pandas as pd

import goldenv
```"""
SHARED_TITLE = "Shared options and base classes"

Definition = griffe.Function | griffe.Class
Section = griffe.DocstringSectionKind


class Entry(NamedTuple):
    """A function or a class, under the name by which the page lists it."""

    name: str
    value: Callable[..., object]


def exported(module_name: str) -> list[Entry]:
    """The public functions and classes of one of `MODULES`."""
    module = importlib.import_module("goldenv")
    if module_name != "goldenv":
        # `goldenv.simulate` is only an attribute, and `goldenv.errors` may be only a module.
        attribute = module_name.removeprefix("goldenv.")
        module = getattr(module, attribute, None) or importlib.import_module(module_name)
    own_names = [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    ]
    names = sorted(getattr(module, "__all__", own_names), key=str.lower)
    values = {name: getattr(module, name) for name in names}
    entries = [Entry(f"{module_name}.{name}", value) for name, value in values.items()]
    classes = [entry for entry in entries if inspect.isclass(entry.value)]
    if module_name == "goldenv.errors":
        return classes  # its functions are goldenv's own checks
    return [entry for entry in entries if inspect.isroutine(entry.value)] + classes


@functools.cache
def _source(module_name: str) -> griffe.Module:
    path = Path(inspect.getfile(sys.modules[module_name]))
    return griffe.visit(module_name, path, path.read_text("utf-8"))


def definition(entry: Entry) -> Definition:
    return _source(entry.value.__module__)[entry.value.__name__]


def constructor(entry: Entry) -> griffe.Function | None:
    """The `__init__` that a class writes out. A dataclass has its fields instead."""
    return definition(entry).members.get("__init__")


def parameters(function: griffe.Function) -> list[griffe.Parameter]:
    return [each for each in function.parameters if each.name not in ("self", "cls")]


def sections(documented: griffe.Object) -> list[griffe.DocstringSection]:
    if documented.docstring is None:
        return []
    return documented.docstring.parse("google", warnings=False, returns_multiple_items=False)


def _classes_named(entry: Entry, names: list[str]) -> list[type]:
    """goldenv's own classes that these names stand for, in the file that defines `entry`."""
    scope = vars(sys.modules[entry.value.__module__])
    values = [scope.get(name) for name in names if name not in INTERNAL_BASES]
    return [v for v in values if inspect.isclass(v) and v.__module__.startswith("goldenv.")]


def _bases(entry: Entry) -> list[type]:
    """The public base classes. They are read from the source, as a TypedDict forgets its own."""
    if not inspect.isclass(entry.value):
        return []
    bases = []
    for base in _classes_named(entry, [str(base) for base in definition(entry).bases]):
        if base.__name__.startswith("_"):
            bases += _bases(Entry(base.__name__, base))
        else:
            bases.append(base)
    return bases


def _options(entry: Entry) -> list[type]:
    """The TypedDict of `**options: Unpack[...]`, if the function or constructor has one."""
    function = constructor(entry) if inspect.isclass(entry.value) else definition(entry)
    if function is None:
        return []
    hints = " ".join(str(parameter.annotation) for parameter in parameters(function))
    return _classes_named(entry, re.findall(r"Unpack\[(\w+)\]", hints))


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _code(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def _signature(name: str, function: griffe.Function) -> str:
    kinds = griffe.ParameterKind
    parts: list[str] = []
    for parameter in parameters(function):
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        starred = any(part.startswith("*") for part in parts)
        if parameter.kind is kinds.keyword_only and not starred:
            parts.append("*")
        part = stars + parameter.name
        if parameter.annotation is not None:
            part += f": {parameter.annotation}"
        if parameter.default is not None and not stars:
            part += f" = {parameter.default}"
        parts.append(part)
    result = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    line = f"{name}({', '.join(parts)}){result}"
    if len(line) > WIDTH:
        line = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){result}"])
    return _code(line, "py")


def _with_fenced_examples(text: str) -> str:
    paragraphs = text.split("\n\n")
    return "\n\n".join(_code(p, "pycon") if p.startswith(">>>") else p for p in paragraphs)


def _describe(documented: griffe.Object) -> Iterator[str]:
    """A docstring's paragraphs, in Markdown."""
    for section in sections(documented):
        if section.kind is Section.text:
            yield _with_fenced_examples(section.value)
        elif section.kind is Section.admonition:  # such as "Example:" or "Note:"
            yield f"**{section.title}**"
            yield _with_fenced_examples(section.value.contents)
        elif section.kind is Section.examples:
            yield "**Examples**"
            yield from (_with_fenced_examples(text) for _, text in section.value)
        elif section.kind in (Section.returns, Section.yields):
            [item] = section.value
            # griffe takes a first word that ends in a colon for the value's name.
            text = f"{item.name}: {item.description}" if item.name else item.description
            yield f"**{section.kind.value.capitalize()}:** {_one_line(text)}"
        else:
            yield f"**{section.kind.value.capitalize()}**"
            yield "\n".join(map(_list_item, section.value))


def _list_item(item: griffe.DocstringElement) -> str:
    label = getattr(item, "name", item.annotation)  # an exception has only a type
    return f"- `{label}`: {_one_line(item.description)}"


def _field(attribute: griffe.Attribute) -> str:
    declaration = attribute.name
    if attribute.annotation is not None:
        declaration += f": {attribute.annotation}"
    computed = isinstance(attribute.value, griffe.ExprCall)
    if "class-attribute" in attribute.labels and attribute.value is not None and not computed:
        declaration += f" = {attribute.value}"
    if attribute.docstring is None:
        return f"- `{declaration}`"
    return f"- `{declaration}`: {_one_line(attribute.docstring.value)}"


def _members(entry: Entry) -> Iterator[str]:
    """A class's fields and properties, and then its documented methods."""
    members = definition(entry).members.values()
    public = [member for member in members if not member.name.startswith("_")]
    fields = [m for m in public if m.is_attribute and (m.docstring or m.annotation)]
    if fields:
        yield "**Fields**"
        yield "\n".join(map(_field, fields))
    for method in public:
        if method.is_function and method.docstring:
            yield f"#### {entry.value.__name__}.{method.name}"
            yield _signature(method.name, method)
            yield from _describe(method)


def _render(entry: Entry, names: dict[object, str]) -> Iterator[str]:
    """One entry's paragraphs. `names` says under which name the page lists each value."""
    yield f"### {entry.name}"
    if names[entry.value] != entry.name:
        yield f"The same as {_link(names[entry.value])}."
        return
    source = definition(entry)
    initialiser = constructor(entry)
    if function := source if source.is_function else initialiser:
        yield _signature(source.name, function)
    yield from _describe(source)
    if initialiser:
        yield from _describe(initialiser)
    for options in _options(entry):
        yield f"Its keyword options are those of {_link(names[options])}."
    for base in _bases(entry):
        yield f"It extends {_link(names[base])}."
    if source.is_class:
        yield from _members(entry)


def _shared(entries: list[Entry]) -> list[Entry]:
    """The options and base classes that `entries` refer to, but that are not exported."""
    found = list(entries)
    for entry in found:  # it grows, so that the bases of bases are found too
        for value in _options(entry) + _bases(entry):
            if all(value is not other.value for other in found):
                found.append(Entry(value.__name__, value))
    return found[len(entries) :]


def page() -> str:
    """The text of docs/api.md."""
    groups = {f"The module {module}": exported(module) for module in MODULES}
    public = [entry for entries in groups.values() for entry in entries]
    groups[SHARED_TITLE] = _shared(public)
    names = {entry.value: entry.name for entries in groups.values() for entry in entries}
    paragraphs = [INTRODUCTION]
    for title, entries in groups.items():
        paragraphs.append(f"## {title}")
        paragraphs.append(", ".join(_link(entry.name) for entry in entries))
        for entry in entries:
            paragraphs.extend(_render(entry, names))
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
