"""Estimators for use from Python, in scikit-learn's manner."""
