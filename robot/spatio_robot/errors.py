"""The errors that Spatio raises on purpose."""


class SpatioError(Exception):
    """Bad input or set-up. The message names the cause and, where there is one, the fix."""


class UnsafeCommandError(SpatioError):
    """The guard refused a command, and nothing was sent to the arm."""


class SafetyStopError(UnsafeCommandError):
    """The arm or its camera is in trouble. The arm holds where it is."""


class OverheatError(SafetyStopError):
    """A motor is too hot. Holding would heat it further, so the arm is parked and released."""


class PoorFitError(SpatioError):
    """A calibration ran, and its result is not good enough to use."""
