from forelore.briefing.deciding import decide
from forelore.context import Context
from forelore.memory import bindings, browsing, events, receipts, sessions, writing
from forelore.memory.remember import remember, remember_many
from forelore.recall import history


class MemoryOperations(Context):
    """Writing memories and sessions, and looking at them."""

    remember = remember
    remember_many = remember_many
    get_memory = browsing.get_memory
    inspect = browsing.inspect
    list_memories = browsing.list_memories
    why = history.why
    timeline = history.timeline
    start_session = sessions.start_session
    end_session = sessions.end_session
    list_sessions = sessions.list_sessions
    record_event = events.record_event
    list_events = events.list_events
    decide = decide

    _write_memories = writing.write_memories
    _open_session = sessions.open_session
    _last_handoff = sessions.last_handoff
    _identify_repo = bindings.identify_repo
    _register_repo = bindings.register_repo
    _repo_roots = bindings.repo_roots
    _record_delivery = receipts.record_delivery
    _deliveries = receipts.deliveries
