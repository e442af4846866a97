from forelore.admin import connections
from forelore.context import Context
from forelore.sessions import handoffs


class HostOperations(Context):
    """Agent hosts and their hooks."""

    connection_snippets = connections.connection_snippets

    _track_host_session = handoffs.track_host_session
