"""Standardised mortality ratios from deaths and population by age."""
