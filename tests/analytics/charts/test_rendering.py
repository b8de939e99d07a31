import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import typst
from PIL import Image
from pypdf import PdfReader

from analytics.charts import SIZES, cusum_chart
from analytics.charts.chart import thin
from analytics.cusum import cusum

DEGENERATE = {
    "no cases": ([], []),
    "one case": ([0.02], [1]),
    "no events, all tied": ([0.025] * 40, [0] * 40),
    "all events": ([0.1, 0.5] * 10, [1] * 20),
    "risks of 0": ([0.0] * 10, [0] * 9 + [1]),
    "risks of 1": ([1.0] * 10, [1] * 9 + [0]),
}


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def cases(count=600):
    generator = np.random.default_rng(1)
    risk = generator.beta(1, 25, count)
    return risk, generator.random(count) < risk


@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_input_is_drawn_described_and_tabulated_without_nan(gallery, kind):
    for name, chart in gallery(*DEGENERATE[kind], providers=1).items():
        svg = chart.render("svg", "narrow")
        words = f"{chart.alt} {' '.join(filter(None, texts(svg)))}".replace(".", " ").split()
        assert not {"nan", "inf", "None"} & set(words) and b"nan" not in svg, name
        assert chart.x_range[0] < chart.x_range[1], name
        assert len({len(column) for column in chart.data.values()}) == 1, name
        json.dumps(chart.data, allow_nan=False)


def test_threads_give_the_same_bytes(gallery):
    jobs = [(chart, "svg") for chart in gallery(*cases()).values()]
    jobs.append((jobs[0][0], "png"))
    alone = [chart.render(format, "half") for chart, format in jobs]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda job: job[0].render(job[1], "half"), jobs)) == alone


def test_users_text_stays_text(gallery):
    found = gallery(*cases(), name="$x^$<b>&\x00")
    for name in ("cusum", "comparison", "funnel", "history", "waterfall"):
        assert any("$x^$<b>&" in text for text in texts(found[name].render())), name


def test_describing_a_chart_does_not_load_matplotlib():
    program = (
        "import sys; from conftest import build_gallery\n"
        "assert all(c.alt and c.data for c in build_gallery([0.1, 0.2], [0, 1]).values())\n"
        "assert 'matplotlib' not in sys.modules"
    )
    here = Path(__file__).parent
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(here)!r})\n{program}"],
        cwd=here.parents[2],
        check=True,
    )


@pytest.fixture
def chart():
    return cusum_chart(cusum([0.1] * 4, [0, 1, 0, 1]), None, ["2008-01-01"] * 4, events="deaths")


@pytest.mark.parametrize("name", SIZES)
def test_the_last_case_is_drawn_at_the_stated_right_edge(chart, name):
    size, svg = SIZES[name], ElementTree.fromstring(chart.render("svg", name))
    assert (svg.get("width"), svg.get("height")) == (f"{size.width}px", f"{size.height}px")
    dots = [node for node in svg.iter("{http://www.w3.org/2000/svg}use") if "#0b6477" in node.get("style")]
    assert chart.x_range == (0, 4)
    assert [float(dot.get("x")) for dot in dots] == pytest.approx([size.right * size.width])
    assert Image.open(BytesIO(chart.render("png", name))).size == (2 * size.width, 2 * size.height)


def test_the_svg_keeps_its_text_in_a_pdf(chart, tmp_path):
    (tmp_path / "chart.svg").write_bytes(chart.render())
    (tmp_path / "page.typ").write_text('#image("chart.svg")')
    fonts = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    pdf = typst.compile(str(tmp_path / "page.typ"), font_paths=[str(fonts)], ignore_system_fonts=True)
    assert "prediction limits" in PdfReader(BytesIO(pdf)).pages[0].extract_text()


def test_drawing_leaves_other_plots_settings_alone(chart):
    chart.render()
    assert matplotlib.rcParams["text.parse_math"]


@pytest.mark.parametrize("arguments", [("gif", "wide"), ("svg", "huge")])
def test_an_unknown_format_or_size_is_refused(chart, arguments):
    with pytest.raises(ValueError, match="must be one of"):
        chart.render(*arguments)


def test_thinning_keeps_each_peak_in_its_column_and_the_last_point():
    y = np.random.default_rng(2).normal(size=50_000)
    y[[12_345, 40_000]] = 99, -99
    thin_x, thin_y = thin(np.arange(1, len(y) + 1), y, 100)
    assert len(thin_x) <= 202 and (np.diff(thin_x) >= 0).all()
    assert (thin_y.max(), thin_y.min(), thin_x[-1], thin_y[-1]) == (99, -99, 50_000, y[-1])
    assert thin_x[thin_y.argmax()] == pytest.approx(12_346, abs=500)
