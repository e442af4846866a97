from forelore.access import bindings, receipts
from forelore.advice.decisions import decide
from forelore.context import Context
from forelore.memory import lookup, writes
from forelore.memory.remember import remember, remember_many
from forelore.recall import history
from forelore.sessions import events, handoffs


class MemoryOperations(Context):
    """Writing memories and sessions, and looking at them."""

    remember = remember
    remember_many = remember_many
    get_memory = lookup.get_memory
    inspect = lookup.inspect
    list_memories = lookup.list_memories
    why = history.why
    timeline = history.timeline
    start_session = handoffs.start_session
    end_session = handoffs.end_session
    list_sessions = handoffs.list_sessions
    record_event = events.record_event
    list_events = events.list_events
    decide = decide

    _write_memories = writes.write_memories
    _open_session = handoffs.open_session
    _last_handoff = handoffs.last_handoff
    _identify_repo = bindings.identify_repo
    _register_repo = bindings.register_repo
    _repo_roots = bindings.repo_roots
    _record_delivery = receipts.record_delivery
    _deliveries = receipts.deliveries
