"""Results in, plain figure dicts and SVG out."""
