"""One call of a tool, from the client's arguments to a reply."""

import logging
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from forelore import adapters
from forelore.errors import BusyError, ForeloreError
from forelore.mcp import profiles
from forelore.store.database import before_commit
from forelore.tools import Desk, Reply

log = logging.getLogger("forelore")


class Call(NamedTuple):
    profile: str
    tool: str
    arguments: dict[str, Any]
    client: str
    cancelled: threading.Event


def reply_to(call: Call, open_desk: Callable[[], Desk]) -> Reply:
    tools = {tool.name: tool for tool in profiles.load(call.profile).tools}
    if not (tool := tools.get(call.tool)):
        return Reply(f"There is no such tool. Use one of: {', '.join(tools)}.", is_error=True)
    # Over HTTP a client need not say who it is, so no host's additions count as arguments.
    added = {name for host in adapters.every() for name in host.added_arguments}
    arguments = {name: value for name, value in call.arguments.items() if name not in added}
    token = before_commit.set(_unless_cancelled(call.cancelled))
    try:
        desk = open_desk()
        desk.client = call.client or desk.client
        return tool.call(desk, arguments)
    except ForeloreError as error:
        return Reply(str(error), is_error=True)
    except Exception as error:
        log.exception("%s failed", tool.name)
        return Reply(
            f"Forelore failed with {type(error).__name__}. Its log has the details.", is_error=True
        )
    finally:
        before_commit.reset(token)


def _unless_cancelled(cancelled: threading.Event) -> Callable[[], None]:
    """A call that is cancelled before its first commit writes nothing. A later one is finished."""
    committed = False

    def check() -> None:
        nonlocal committed
        if cancelled.is_set() and not committed:
            raise BusyError("The call was cancelled, so nothing was written.")
        committed = True

    return check
