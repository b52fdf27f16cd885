import pytest

import belieftrees as bt
from belieftrees.tables import Explanation, Table


def test_an_explanation_escapes_paragraphs_like_cells():
    table = Table(["set"], [["R&D"]])
    steps = Explanation(["Bel(x_1) ≥ 50% <b>", table, "# 1", "2. place", "0.5 is left"])
    assert steps.to_latex().split("\n\n")[:3] == [
        r"Bel(x\_1) $\geq$ 50\% \textless{}b\textgreater{}",
        table.to_latex(),
        r"\# 1",
    ]
    assert steps.to_markdown().split("\n\n") == [
        r"Bel(x\_1) ≥ 50% &lt;b&gt;",
        table.to_markdown(),
        r"\# 1",
        r"2\. place",
        "0.5 is left",
    ]


def test_greek_letters_and_signs_become_latex_commands():
    small = "".join(map(chr, range(0x3B1, 0x3CA)))
    latex = Table([small, small.upper(), "θ₁ ≤ ∅"], []).to_latex()
    assert latex.isascii()
    assert r"$\theta$$_1$ $\leq$ $\emptyset$" in latex


def test_a_table_of_every_subset():
    frame = bt.Frame([("b", 2), ("a", 1), "c"])
    table = bt.build.vacuous(frame).table(frame.subsets())
    assert [row[0] for row in table.rows] == [
        *("∅", "{(b, 2)}", "{(a, 1)}", "{c}"),
        *("{(b, 2), (a, 1)}", "{(b, 2), c}", "{(a, 1), c}", "Ω"),
    ]
    assert str(Table([("a", ("b", 2))], [])) == "(a, (b, 2))"
    with pytest.raises(bt.WorkLimitError):
        bt.Frame(range(25)).subsets()
