"""Tests of the plots of a model search."""

from simulated_race import create_race, simulate_race

from newstune.search.model_search.plots import build_race_figures
from newstune.search.reports.writer import write_report


def test_write_report_does_not_parse_dollar_signs_in_labels_as_math(tmp_path):
    race = create_race(trials=2)
    simulate_race(race)
    invalid_math = r"options.$\cost^$"  # Matplotlib cannot parse it as math
    figure = build_race_figures(race, {invalid_math: 0.7, "dropout": 0.3})["parameter-importance"]
    (axes,) = figure.axes
    axes.set(title=invalid_math)
    write_report(tmp_path, "<b>", [], {"importance": figure})
    assert [label.get_text() for label in axes.get_yticklabels()] == ["dropout", invalid_math]
    assert [bar.get_width() for bar in axes.patches] == [0.3, 0.7]
    assert "<h1>&lt;b&gt;</h1>" in (tmp_path / "report.html").read_text()
