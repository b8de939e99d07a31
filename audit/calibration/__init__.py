"""Calibration as it meets the cases: previews of a table, local fits and one patient's risk."""
