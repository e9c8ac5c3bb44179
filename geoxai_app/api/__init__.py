"""The Python interface: `explain`, and estimators in scikit-learn's manner."""
