import doctest
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_documented_example_runs_and_prints_what_it_shows():
    text = (ROOT / "docs/library.md").read_text(encoding="utf-8").replace("```", "")
    example = doctest.DocTestParser().get_doctest(text, {}, "library.md", None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert result.attempted > 10
    assert not result.failed


def test_imports_stay_light():
    script = """
import sys, analytics
assert "numpy" not in sys.modules
from analytics import calibration, cusum, monitoring, scores
assert "scipy" not in sys.modules
from analytics import fit, funnel, madcap, ratios, shrinkage
assert not {"scipy.stats", "scipy.optimize", "statsmodels", "matplotlib", "pandas", "django"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
