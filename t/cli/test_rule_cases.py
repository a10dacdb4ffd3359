"""Small matching cases, each a list, a request and its verdict.

data/cases.tsv is model-written, from public bug reports and the syntax
documents of uBlock Origin, AdGuard and Adblock Plus. "\\n" separates rules.
"""

import pathlib

import pytest

TABLE = pathlib.Path(__file__).parents[1] / "data" / "cases.tsv"
CASES = [
    line.split("\t") for line in TABLE.read_text("utf-8").split("\n")[1:-1]
]


@pytest.mark.parametrize("kind", sorted({case[-1] for case in CASES}))
def test_cases_get_their_verdicts(cli, tmp_path, kind):
    path = tmp_path / "list.txt"
    wrong = []

    for rules, *request, expected, _ in (c for c in CASES if c[-1] == kind):
        path.write_text(rules.replace("\\n", "\n"), "utf-8")
        [row] = cli("check", "-l", path, input="\t".join(request)).rows
        if row[0] != expected:
            wrong.append((rules, *request, row[0]))

    assert wrong == []


@pytest.mark.parametrize(
    "methods, verdicts",
    [("post|put", ["allow", "block"]), ("~post", ["block", "allow"])],
)
def test_a_rule_can_name_methods(cli, tmp_path, methods, verdicts):
    path = tmp_path / "list.txt"
    path.write_text(f"||ads.test^$method={methods}")

    assert verdicts == [
        cli("check", "-l", path, "--method", method, "http://ads.test/").rows[
            0
        ][0]
        for method in ("GET", "POST")
    ]
