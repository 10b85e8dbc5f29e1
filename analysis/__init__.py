"""Screening, statistics, the report and exports."""
