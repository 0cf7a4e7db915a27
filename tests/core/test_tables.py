from newstune.core.tables import Table


def test_table_right_aligns_numeric_columns():
    table = Table("Scores", ["name", "f1"], [["crf", 60.126], ["linear", None]], note="On dev.")
    assert str(table).splitlines() == [
        "Scores",
        "name       f1",
        "------  -----",
        "crf     60.13",
        "linear",
        "On dev.",
    ]


def test_table_escapes_markdown_and_latex_characters():
    table = Table("T", ["name", "f1"], [["<b>a|b</b> \\x_1 50%", 1.0]])
    assert r"| \<b\>a\|b\</b\> \\x_1 50% | 1.00 |" in table.markdown()
    assert r"\textbackslash{}x\_1 50\% & 1.00 \\" in table.latex()
