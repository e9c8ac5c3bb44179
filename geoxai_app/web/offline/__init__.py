"""The dashboard as one file: the live page's own scripts, and its server's answers, recorded in advance."""
