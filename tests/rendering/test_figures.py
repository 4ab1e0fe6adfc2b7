import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from caselight.rendering import cohort_plots, plots
from caselight.rendering.figures import figure_bytes, save_figure
from caselight.rendering.plots import Axis, Plot
from caselight.runtime.errors import InputError
from caselight.stats.estimates import Estimate
from caselight.stats.outcome import Outcome

X = np.array([1.0, 2, 3])


def texts(plot):
    return [node.text for node in ElementTree.fromstring(figure_bytes(plot)).findall(".//{*}text")]


def test_every_mark_is_drawn_in_its_colour_at_column_width():
    colours = ["#ff0000", "#00ff00", "#0000ff", "#ff00ff", "#00ffff"]
    marks = (
        plots.Band(X, X - 0.2, X + 0.2),
        plots.Rule("x", 1, until=1.2),
        plots.Bars(X, X / 4, colour=colours[0]),
        plots.Line(X, X, colour=colours[1], steps=True),
        plots.Points(X, X + 1, colour=colours[2], low=X, high=X + 2),
        plots.Box.of(4, X, colours[3]),
        plots.Rule("y", 3.5, colour=colours[4], dash="solid"),
    )
    image = Image.open(io.BytesIO(figure_bytes(Plot("T", Axis("x"), Axis("y"), marks), "png")))
    drawn = {"#" + bytes(rgb).hex() for _, rgb in image.convert("RGB").getcolors(1 << 24)}
    assert drawn >= set(colours)
    assert image.width / 600 * 25.4 == pytest.approx(89, abs=5)


def test_a_users_text_stays_text():
    name = r"_$\frac{a$ <b>&"
    assert texts(Plot(name, Axis(name), marks=(plots.Line(X, X, name),))).count(name) == 3


def test_incidence_shows_the_numbers_at_risk():
    outcome = Outcome(np.array([1, 2, 0, 1]), np.array([5.0, 10, 25, 40]))
    plot = cohort_plots.incidence_plot({"All": outcome})
    assert dict(zip(plot.x.ticks, plot.at_risk[0].counts, strict=True)) == {
        0: 4, 10: 3, 20: 2, 30: 1, 40: 1,
    }  # fmt: skip
    assert plot.marks[-1].y == pytest.approx([0, 0.25, 0.25, 0.25, 0.75])
    assert "Number at risk" in texts(plot)


def test_a_forest_row_states_its_interval_even_when_it_runs_off_the_axis():
    rows = [("Stage", ""), ("T2", "reference"), ("T3", Estimate(2, 1, 0.5, 5000, 0.25))]
    found = [text.replace("\xa0", " ") for text in texts(cohort_plots.forest_plot(rows, "HR"))]
    assert {"Stage", "reference", "2.00 (0.50 to 5000.00)   p = 0.250"} <= set(found)


def test_whiskers_stop_short_of_outliers():
    box = plots.Box.of(0, np.array([1.0, 2, 3, 4, 100]))
    assert (box.low, box.lower_quartile, box.median, box.upper_quartile, box.high) == (
        1,
        2,
        3,
        4,
        4,
    )


def test_a_pdf_embeds_real_fonts_and_is_reproducible(tmp_path):
    plot = Plot("Title", Axis("x"), marks=(plots.Line(X, X),))
    save_figure(plot, tmp_path / "f.pdf")
    content = (tmp_path / "f.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content
    assert content == figure_bytes(plot, "pdf")
    with pytest.raises(InputError, match="must end in"):
        save_figure(plot, tmp_path / "f.doc")
