"""The pages' examples run, and print what their comments say."""

import re

import pytest
from tutorials import BLOCK, DOCS


@pytest.mark.parametrize("page", ["assess", "auto", "foraging", "saving"])
def test_the_python_of_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall((DOCS / f"{page}.md").read_text())
    program = "\n".join(code for language, code in blocks if language == "python")
    exec(program, {"__name__": __name__})
    printed = {round(float(n), 6) for n in re.findall(r"\d+\.\d+", capsys.readouterr().out)}
    promised = " ".join(re.findall(r"^print\(.*\)  # (.*)", program, re.MULTILINE))
    assert printed
    assert printed >= set(map(float, re.findall(r"\d+\.\d+", promised)))
