"""Timings beside a peer in the same run: `python -m benchmarks [NAME...]`. See docs/measured.md."""
