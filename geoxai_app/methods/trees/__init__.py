"""The one forest type: growing it, and walking it."""
