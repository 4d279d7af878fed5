"""The API reference is current and complete, and the examples in the docstrings are true."""

import doctest
import importlib
import importlib.util

import griffe
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import goldenv

_spec = importlib.util.spec_from_file_location("build_api", ROOT / "docs" / "build_api.py")
build_api = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(build_api)

ENTRIES = [entry for module in build_api.MODULES for entry in build_api.exported(module)]
FUNCTIONS = [entry for entry in ENTRIES if build_api.definition(entry).is_function]
CONSTRUCTED = [entry for entry in ENTRIES if build_api.constructor(entry)]


def entry_name(entry):
    return entry.name


def described(*definitions):
    """The parameters that these docstrings describe."""
    return {
        parameter.name.lstrip("*")
        for definition in definitions
        for section in build_api.sections(definition)
        if section.kind is griffe.DocstringSectionKind.parameters
        for parameter in section.value
        if parameter.description
    }


def modules_with_examples():
    names = set()
    for folder in ("goldenv", "agents", "baselines"):
        for path in (ROOT / folder).rglob("*.py"):
            if ">>>" in path.read_text("utf-8"):
                dotted = ".".join(path.relative_to(ROOT).with_suffix("").parts)
                name = "goldenv." + dotted.removeprefix("goldenv.")
                names.add(name.removesuffix(".__init__"))
    return sorted(names)


def test_the_page_is_up_to_date():
    current = build_api.PAGE.read_text("utf-8") == build_api.page()
    assert current, "run `make docs`"


@pytest.mark.parametrize("entry", FUNCTIONS, ids=entry_name)
def test_a_public_function_describes_each_parameter_and_has_an_example(entry):
    function = build_api.definition(entry)
    assert described(function) == {each.name for each in build_api.parameters(function)}
    assert ">>> " in function.docstring.value


@pytest.mark.parametrize("entry", CONSTRUCTED, ids=entry_name)
def test_a_public_class_describes_each_parameter_of_its_constructor(entry):
    constructor = build_api.constructor(entry)
    names = {each.name for each in build_api.parameters(constructor)}
    assert described(build_api.definition(entry), constructor) == names


@pytest.mark.parametrize("name", modules_with_examples())
def test_the_docstrings_examples_give_the_results_that_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "example", "goldenv": goldenv, "np": np, "pd": pd}
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    found = doctest.DocTestFinder().find(importlib.import_module(name), globs=scope)
    for example in found:
        runner.run(example, out=report.append)
    assert any(example.examples for example in found)
    assert not runner.failures, "".join(report)
