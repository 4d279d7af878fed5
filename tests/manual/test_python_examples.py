"""A page's Python blocks run in order, and each `expression  # -> value` in them must be true."""

import ast
from decimal import Decimal

import pytest
from manual.pages import PAGES, blocks, page_name

ARROW = "# -> "


def agrees(value, claim):
    """Whether a value equals a literal. A decimal need only be right to the places shown."""
    expected = ast.literal_eval(claim)
    if isinstance(expected, float):
        places = -Decimal(claim).as_tuple().exponent
        return round(float(value), places) == expected
    return value == expected


def run_example(source, name):
    """Run the statements, check their claims, and count those."""
    lines = source.splitlines()
    scope = {"__name__": "example"}
    checked = 0
    for statement in ast.parse(source).body:
        line = lines[statement.end_lineno - 1]
        if isinstance(statement, ast.Expr) and ARROW in line:
            value = eval(compile(ast.Expression(statement.value), name, "eval"), scope)
            assert agrees(value, line.partition(ARROW)[2]), f"{line}, but it is {value!r}"
            checked += 1
        else:
            exec(compile(ast.Module([statement], []), name, "exec"), scope)
    return checked


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=page_name)
def test_a_pages_examples_give_the_results_that_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(blocks(page, "python"))
    assert ARROW in source, "the page shows no result to check"
    assert run_example(source, page.name) == source.count(ARROW)


@pytest.mark.parametrize("line", ["2 / 3  # -> 0.66", "0.104  # -> 0.100", "[1, 2]  # -> [2, 1]"])
def test_a_wrong_result_is_caught(line):
    with pytest.raises(AssertionError, match="but it is"):
        run_example(line, "wrong")
