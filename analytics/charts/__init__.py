"""Charts for page, download and PDF.

Each function takes results from `analytics` and returns a `Chart` at once; only `Chart.render` loads matplotlib.
"""

from analytics.charts.chart import FORMATS, Chart, warm_up
from analytics.charts.cusum import cusum_chart, monitoring_chart, quarterly_cusum_chart
from analytics.charts.factors import calibration_chart, factor_history_chart
from analytics.charts.funnel import funnel_chart
from analytics.charts.madcap import madcap_by_band, madcap_chart, madcap_comparison_chart, madcap_difference_chart
from analytics.charts.style import SIZES, Size
from analytics.charts.trends import case_mix_chart, trend_chart
from analytics.charts.waterfall import waterfall_chart

__all__ = [
    "FORMATS",
    "SIZES",
    "Chart",
    "Size",
    "calibration_chart",
    "case_mix_chart",
    "cusum_chart",
    "factor_history_chart",
    "funnel_chart",
    "madcap_by_band",
    "madcap_chart",
    "madcap_comparison_chart",
    "madcap_difference_chart",
    "monitoring_chart",
    "quarterly_cusum_chart",
    "trend_chart",
    "warm_up",
    "waterfall_chart",
]
