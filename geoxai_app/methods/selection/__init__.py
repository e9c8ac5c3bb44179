"""Choosing predictors: recursive elimination, Sobol indices, Boruta and the similarity network."""
