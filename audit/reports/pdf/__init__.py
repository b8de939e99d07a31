"""The meeting pack and the appraisal report, as PDF."""

from audit.reports.pdf.contents import write
from audit.reports.pdf.report import Report

__all__ = ["Report", "write"]
