"""Sites from the log of a moving sensor."""
