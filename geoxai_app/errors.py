"""The one error that users are meant to read."""


class GeoXAIError(ValueError):
    """A problem that the user can fix. The message names the cause, and is shown without a traceback."""
