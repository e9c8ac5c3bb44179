"""Geographically weighted regression and forests."""
