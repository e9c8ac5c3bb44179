"""The Python way in: from a DataFrame to results and the dashboard."""
