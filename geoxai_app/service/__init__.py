"""The model service: the only door to results for the pages, the command line and Python."""
