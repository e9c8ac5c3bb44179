"""The dashboard: pages that read results and never compute them."""
