"""The errors that Spatio raises on purpose."""


class SpatioError(Exception):
    """Bad input or set-up. The message names the cause and, where there is one, the fix."""


class UnsafeCommandError(SpatioError):
    """The guard refused a command, and nothing was sent to the arm."""
