"""The study file and its validated table of sites."""
