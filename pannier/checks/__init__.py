"""Comparisons and saved checks: one question, or many, through several variants."""
