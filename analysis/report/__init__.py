"""The report: findings put into words, tables and figures, and written out."""
