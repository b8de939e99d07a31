"""The statistics of a risk-adjusted audit, as functions that take arrays and return frozen dataclasses.

Import the subject that you need, as in `from analytics import ratios`: calibration, ratios, cusum, monitoring, madcap,
funnel, shrinkage, fit, scores or charts. Nothing is imported here, so that each loads only what it uses.
"""
