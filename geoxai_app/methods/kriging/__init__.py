"""Kriging with a linear trend, and its mean with a forest that knows where a site is."""
