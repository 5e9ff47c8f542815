"""Errors that are reported to users as one message, without a traceback."""

RESUME_HINT = "Finished work is kept: run the same command to resume."


class DatagenError(Exception):
    """A fatal error. The message names the cause and, if there is one, the remedy."""

    exit_status = 1


class UsageError(DatagenError):
    """An option or input is invalid."""

    exit_status = 2


class AssetError(DatagenError):
    """One scene or object is unusable. A run records a reject and continues."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
