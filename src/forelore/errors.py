"""The error tree. Each message names the cause and, where there is one, the next step."""


class ForeloreError(Exception):
    """Base of every error that Forelore raises on purpose."""

    code = "error"


class ValidationError(ForeloreError, ValueError):
    """The input cannot be used as given."""

    code = "invalid"


class NotFoundError(ValidationError):
    """The memory, session, workspace, file or repository does not exist."""

    code = "not_found"


class ScopeError(ValidationError):
    """The caller may not do this, or not here."""

    code = "out_of_scope"


class BusyError(ForeloreError):
    """Someone else holds a lock. The same call may succeed later."""

    code = "busy"


class UnavailableError(ForeloreError):
    """The store, git, a model or an extra cannot be used."""

    code = "unavailable"


class StoreError(UnavailableError):
    """The store itself cannot be read or written, whatever the call."""


class OutageError(ForeloreError):
    """The team's server gives this machine no answers for now, whatever the call."""

    may_have_arrived = False
    """Whether the request may have been carried out all the same."""
    is_explained = False
    """Whether the message says what has become of the write."""


class UnreachableError(OutageError, UnavailableError):
    """It is down, slow or failing, or speaks another protocol."""


class TokenError(OutageError, ScopeError):
    """It does not accept the token."""


class NotJoinedError(OutageError, ScopeError):
    """It is not to hear of this checkout, which is another project's."""


def missing_driver(feature: str) -> UnavailableError:
    """For a failed import of psycopg, which on Windows on Arm comes without its C library."""
    from importlib.util import find_spec

    if not find_spec("psycopg"):
        return missing_extra(feature, "postgres")
    return UnavailableError(f"{feature} needs libpq. Install PostgreSQL's client, on the PATH.")


def missing_extra(feature: str, extra: str) -> UnavailableError:
    return UnavailableError(
        f"{feature} needs the '{extra}' extra. Add it with: forelore update --extra {extra}"
    )
