"""`forelore hook HOST`: one event in, at most one answer out, and exit code 0 whatever happens.

It hands the event to a running server, and does the work itself only if there is none. Until then
it imports only what the interpreter has built in, because a host waits for it after every tool.
"""

import _socket
import _thread
import os
import sys
import time

from forelore import locations
from forelore.errors import ValidationError
from forelore.hosts import relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_GREETING_SECONDS = 0.4
_MOST_ASKED = 2
_LONGEST = 3600


def run(arguments: list[str]) -> "NoReturn":
    """Ends the process. `arguments` are the host, then any `--home FOLDER` or `--env NAME=PATH`."""
    hook = _Hook(arguments[0] if arguments else "")
    try:
        for option, value in zip(arguments[1::2], arguments[2::2], strict=False):
            setting = f"FORELORE_HOME={value}" if option == "--home" else value
            name, _, path = setting.partition("=")
            if name in locations.PATH_VARIABLES:
                os.environ[name] = path
        hook.run()
    except BaseException as error:  # noqa: BLE001 - no fault of ours may get in the agent's way
        hook.report(error)
    finally:
        # Every write is atomic, so a thread that is still waiting for something can be left.
        os._exit(0)


class _Hook:
    def __init__(self, host: str) -> None:
        self._host, self._began = host, time.time()
        self._answered = False
        self._writing = _thread.allocate_lock()
        # A library's stray print would spoil the answer, and some hosts show standard error.
        self._wire = open(os.dup(1), "wb")  # noqa: PTH123, SIM115
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)

    def run(self) -> None:
        seconds = self._seconds()
        _thread.start_new_thread(self._give_up, (seconds,))
        payload = sys.stdin.buffer.read(relay.MAX_PAYLOAD + 1)
        if os.environ.get("FORELORE_HOOKS", "").strip().lower() in ("off", "false", "no", "0"):
            return
        if len(payload) > relay.MAX_PAYLOAD:
            raise ValidationError(f"The event is over the limit of {relay.MAX_PAYLOAD:,} bytes.")
        ancestors, times = relay.ancestors(), (self._began, self._began + seconds)
        variables = {**os.environ, "PWD": relay.working_folder()}
        request = self._host, payload, variables, ancestors, *times
        if not self._hand_over(request, ancestors):
            from forelore.context import Context
            from forelore.hosts.answers import HookCall, answer
            from forelore.records import AGENT
            from forelore.sessions.runs import note_store

            with Context(caller=AGENT) as ctx:
                found = answer(ctx, HookCall(*request))
                note_store("hook", (found.occasion.ctx if found.occasion else ctx).settings)
                self._say(found.output)
                found.settle(delivered=True)

    def report(self, cause: BaseException | str) -> None:
        from forelore.sessions.runs import note_failure

        note_failure(self._host, cause)

    def _seconds(self) -> float:
        try:
            seconds = float(os.environ.get("FORELORE_HOOK_SECONDS") or relay.DEADLINE)
        except ValueError:
            seconds = 0
        if 0 < seconds <= _LONGEST:
            return seconds
        self.report(
            f"FORELORE_HOOK_SECONDS must be a number above 0 and up to {_LONGEST}, "
            f"so {relay.DEADLINE:g} was used."
        )
        return relay.DEADLINE

    def _hand_over(self, request: object, ancestors: list[str]) -> bool:
        who, asked = relay.identity(), 0
        for path, own in relay.servers(who, ancestors):
            connection = _socket.socket(relay.FAMILY)
            try:
                if self._ask(connection, path, (who, own), request):
                    return True
            except (ConnectionRefusedError, FileNotFoundError):
                self._bury(path, own)
                continue
            except OSError:
                if self._answered:
                    return True
                self.report("The server did not answer, so the hook did the work itself.")
            finally:
                connection.close()
            if (asked := asked + 1) == _MOST_ASKED:
                break
        return False

    def _ask(self, connection: _socket.socket, path: str, hello: object, request: object) -> bool:
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(path)
        relay.send(connection, hello)
        if not relay.receive(connection):
            return False
        connection.settimeout(None)
        relay.send(connection, request)
        if (output := relay.receive(connection)) is None:
            return False
        self._say(output)
        relay.send(connection, True)
        return True

    def _bury(self, path: str, own: bool) -> None:
        try:
            os.unlink(path)  # noqa: PTH108
        except OSError:
            return
        if own:
            self.report("The server's socket was dead, so the hook did the work itself.")

    def _say(self, output: bytes) -> None:
        with self._writing:
            self._wire.write(output)
            self._wire.flush()
            self._answered = True

    def _give_up(self, seconds: float) -> None:
        time.sleep(seconds)
        self._writing.acquire(timeout=1)  # Half an answer is worse than none.
        if not self._answered:
            # What holds the hook up may hold up its report too.
            reported = _thread.allocate_lock()
            reported.acquire()
            _thread.start_new_thread(self._report_lateness, (reported,))
            reported.acquire(timeout=1)
        os._exit(0)

    def _report_lateness(self, reported: _thread.LockType) -> None:
        self.report("It ran out of time.")
        reported.release()
