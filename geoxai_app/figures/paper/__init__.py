"""Figures laid out for a journal's page, as SVG that needs no browser and no particular font."""
