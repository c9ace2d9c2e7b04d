"""Repeated splits, metrics, explanations and audits."""
