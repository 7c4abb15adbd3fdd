"""The package's exception."""

from ._display import printable


def _escaped(message: object) -> object:
    return "\n".join(map(printable, message.split("\n"))) if isinstance(message, str) else message


class Error(Exception):
    """The one exception type. Its message is the `cause`, "; ", and then the `mend`, if any.

    `code` names the kind, as C++'s `errc` does: "invalid_argument", "repeated_key",
    "invalid_model", "unsupported", "not_found", "limit_exceeded" or "io_error".
    """

    __module__ = "labelfuse"

    def __init__(self, *args: object, code: str = "invalid_argument") -> None:
        # A message may quote a model, whose text must not act on a terminal.
        super().__init__(*map(_escaped, args))
        self.code = code
        self.cause, _, self.mend = str(self).partition("; ")


class NotFoundError(Error, KeyError):
    """What `[]` raises, which must be a KeyError too."""

    __str__ = Error.__str__  # KeyError's would quote the message

    def __init__(self, message: str) -> None:
        super().__init__(message, code="not_found")
