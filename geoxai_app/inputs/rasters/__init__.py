"""GeoTIFFs as predictors, and as results."""
