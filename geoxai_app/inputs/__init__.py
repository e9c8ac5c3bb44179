"""Finding, downloading and reading source files."""
