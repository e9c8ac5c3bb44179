"""Models that were fitted elsewhere: calling, identifying and refitting them."""
