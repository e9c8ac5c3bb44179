"""Shapley values for forests, networks and any fitted model."""
