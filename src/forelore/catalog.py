"""All that can be asked of Forelore: the operations, by area, and the backend's requests.

Binding an operation here makes it a method of `MemoryService`, an action over MCP, a REST route
and an entry in the reference.
"""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from forelore import roster
from forelore.access import bindings, receipts, tokens
from forelore.admin import (
    activity,
    audiences,
    audit,
    backups,
    connections,
    erasure,
    learning,
    overview,
    pickers,
    projects,
    repositories,
    savings,
    settings,
    workspaces,
)
from forelore.admin.overview import stats
from forelore.admin.wiring.status import host_status
from forelore.advice import briefs
from forelore.advice.check import check
from forelore.advice.decisions import decide
from forelore.advice.preview import preview_advice
from forelore.backend import Request
from forelore.capture import controls, exchanges, muting, rules
from forelore.context import Context
from forelore.documents import batches, folders, jobs, postgres, sources, texts
from forelore.documents.run import Progress, watch_of
from forelore.graph import export, knowledge_graph, reach, reasons, sketches, source, symbols
from forelore.impact.backtest import backtest
from forelore.impact.hotspots import hotspots
from forelore.impact.report import impact
from forelore.knowledge import copies, gaps, sharing, withheld
from forelore.knowledge import edits as by_id
from forelore.llm import assistant
from forelore.memory import consolidation, inspection, intake, notes, review, revisions, writes
from forelore.memory.shared.rivals import FollowNotes, ReadFollowers
from forelore.memory.stale import Reanchor, confirm, stale
from forelore.operation import Operation, by_name, declaration
from forelore.recall import answers, delivery, history, retrieval
from forelore.sessions import browsing, events, handoffs, listing, record, reviews, threads
from forelore.sync import devices, exports

Given = ParamSpec("Given")
Result = TypeVar("Result")
Returned = TypeVar("Returned", covariant=True)


class Holder:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def _filled(self, found: Operation, given: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments, with whatever the holder knows for it."""
        return given


def _method(
    function: Callable[Concatenate[Context, Given], Result],
) -> Callable[Concatenate[Holder, Given], Result]:
    found = declaration(function)
    assert found, function

    @functools.wraps(function)
    def method(self: Holder, /, *args: Any, **kwargs: Any) -> Any:
        return found.call(self._ctx, **self._filled(found, by_name(function, args, kwargs)))

    return cast("Callable[Concatenate[Holder, Given], Result]", method)


class _Watched(Protocol[Given, Returned]):
    @overload
    def __call__(self, *args: Given.args, **kwargs: Given.kwargs) -> Returned: ...
    @overload
    def __call__(
        self,
        *args: Any,
        progress: Callable[[Progress], object] | None,
        cancel_check: Callable[[], object] | None = None,
        **kwargs: Any,
    ) -> Returned: ...
    @overload
    def __call__(
        self, *args: Any, cancel_check: Callable[[], object] | None, **kwargs: Any
    ) -> Returned: ...


def _watched(function: Callable[Concatenate[Context, Given], Result]) -> _Watched[Given, Result]:
    """A method that also takes callbacks, which no other surface could carry."""
    plain: Callable[..., Any] = _method(function)

    @functools.wraps(function)
    def method(*args: Any, progress: Any = None, cancel_check: Any = None, **kwargs: Any) -> Any:
        if progress is None and cancel_check is None:
            return plain(*args, **kwargs)
        with watch_of(progress, cancel_check).attached():
            return plain(*args, **kwargs)

    return cast("_Watched[Given, Result]", method)


class MemoryOperations(Holder):
    """Writing memories and sessions, and looking at them."""

    remember = _method(writes.remember)
    remember_many = _method(writes.remember_many)
    get_memory = _method(by_id.get_memory)
    inspect = _method(by_id.inspect)
    list_memories = _method(inspection.list_memories)
    why = _method(history.why)
    timeline = _method(history.timeline)
    start_session = _method(handoffs.start_session)
    end_session = _method(handoffs.end_session)
    list_sessions = _method(listing.list_sessions)
    close_thread = _method(threads.close_thread)
    record_event = _method(events.record_event)
    list_events = _method(events.list_events)
    decide = _method(decide)


class CaptureOperations(Holder):
    """What hooks have kept on this machine. Over HTTP, only its user's dashboard gets any of it."""

    list_projects = _method(projects.list_projects)
    get_project = _method(projects.get_project)
    browse_sessions = _method(browsing.browse_sessions)
    get_session = _method(record.get_session)
    mute_advice = _method(muting.mute_advice)
    host_status = _method(host_status)
    list_rules = _method(rules.list_rules)
    edit_rule = _method(rules.edit_rule)
    order_rules = _method(rules.order_rules)
    drop_rule = _method(rules.drop_rule)
    get_exchange = _method(exchanges.get_exchange)
    promote_captured = _method(exchanges.promote_captured)
    pause_capture = _method(controls.pause_capture)
    resume_capture = _method(controls.resume_capture)
    erase_captured = _method(controls.erase_captured)


class RecallOperations(Holder):
    """Finding memories, and fitting them into a budget."""

    recall = _method(retrieval.recall)
    grounded_recall = _method(answers.grounded_recall)
    adaptive_context = _method(retrieval.adaptive_context)
    recall_proactive = _method(briefs.recall_proactive)
    proactive_context = _method(briefs.proactive_context)
    context_savings = _method(savings.context_savings)
    reindex = _method(overview.reindex)


class HistoryOperations(Holder):
    """What git history says about a change."""

    impact = _method(impact)
    check = _method(check)
    why_code = _method(reasons.why_code)
    hotspots = _method(hotspots)
    backtest = _method(backtest)


class CodeOperations(Holder):
    """The code graph, and notes that their code has outgrown."""

    index_repo = _method(symbols.index_repo)
    search_code = _method(symbols.search_code)
    code_path = _method(symbols.code_path)
    link_symbol = _method(symbols.link_symbol)
    query_code = _method(symbols.query_code)
    explain_code = _method(symbols.explain_code)
    code_impact = _method(reach.code_impact)
    compare_branches = _method(reach.compare_branches)
    export_code_graph = _method(export.export_code_graph)
    install_merge_driver = _method(export.install_merge_driver)
    stale = _method(stale)
    confirm = _method(confirm)


class GovernanceOperations(Holder):
    """Keeping memories true, reviewed and in their place."""

    correct = _method(by_id.correct)
    merge = _method(revisions.merge)
    promote = _method(revisions.promote)
    retire = _method(by_id.retire)
    forget = _method(by_id.retire)
    undo = _method(by_id.undo)
    pin = _method(by_id.pin)
    update_memory = _method(by_id.update_memory)
    link = _method(by_id.link)
    share = _method(sharing.share)
    list_shared = _method(sharing.list_shared)
    audience = _method(audiences.audience)
    secure_erase = _method(erasure.secure_erase)
    review_inbox = _method(review.review_inbox)
    resolve_conflict = _method(review.resolve_conflict)
    approve = _method(review.approve)
    reject = _method(review.reject)
    consolidate = _method(consolidation.consolidate)
    file_proposals = _method(consolidation.file_proposals)
    list_proposals = _method(consolidation.list_proposals)
    settle_proposals = _method(consolidation.settle_proposals)
    list_workspaces = _method(workspaces.list_workspaces)
    list_repos = _method(repositories.list_repos)
    create_workspace = _method(workspaces.create_workspace)
    rename_workspace = _method(workspaces.rename_workspace)
    merge_workspaces = _method(workspaces.merge_workspaces)
    delete_workspace = _method(workspaces.delete_workspace)
    move_memories = _method(workspaces.move_memories)
    get_workspace_routing = _method(repositories.get_workspace_routing)
    set_workspace_routing = _method(repositories.set_workspace_routing)
    join_repos = _method(repositories.join_repos)
    split_repo = _method(repositories.split_repo)


class ImportOperations(Holder):
    """Bringing in what is already written down, and the optional LLM."""

    learn = _watched(learning.learn)
    ingest = _method(texts.ingest)
    import_document_tree = _watched(folders.import_document_tree)
    import_obsidian_vault = _watched(folders.import_obsidian_vault)
    preview_document_tree = _watched(folders.preview_document_tree)
    import_postgres = _watched(postgres.import_postgres)
    list_sources = _method(sources.list_sources)
    start_import = _method(jobs.start_import)
    import_status = _method(jobs.import_status)
    list_imports = _method(jobs.list_imports)
    cancel_import = _method(jobs.cancel_import)
    resume_import = _method(jobs.resume_import)
    llm_status = _method(assistant.llm_status)
    test_llm = _method(assistant.test_llm)
    llm_activity = _method(assistant.llm_activity)


class StoreOperations(Holder):
    """The store as a whole: its record, its copies and who may reach it."""

    stats = _method(stats)
    audit_log = _method(activity.audit_log)
    receipt_log = _method(audit.receipt_log)
    export_receipts = _method(audit.export_receipts)
    verify_receipts = _method(audit.verify_receipts)
    backup = _method(backups.backup)
    list_backups = _method(backups.list_backups)
    restore = _method(backups.restore)
    encrypt = _method(backups.encrypt)
    export = _method(exports.export)
    export_workspace = _method(exports.export_workspace)
    import_export = _method(exports.import_export)
    copy_store = _method(exports.copy_store)
    sync = _method(devices.sync)
    sync_init = _method(devices.sync_init)
    sync_join = _method(devices.sync_join)
    sync_status = _method(devices.sync_status)
    sync_leave = _method(devices.sync_leave)
    whoami = _method(tokens.whoami)
    create_token = _method(tokens.create_token)
    list_tokens = _method(tokens.list_tokens)
    revoke_token = _method(tokens.revoke_token)


class HostOperations(Holder):
    """Agent hosts and their hooks."""

    connection_snippets = _method(connections.connection_snippets)


class DashboardOperations(Holder):
    """What an interactive client needs besides."""

    store_revision = _method(overview.store_revision)
    memory_graph = _method(knowledge_graph.memory_graph)
    search_graph = _method(knowledge_graph.search_graph)
    read_source = _method(source.read_source)
    preview_advice = _method(preview_advice)
    list_files = _method(pickers.list_files)
    list_folder = _method(pickers.list_folder)
    get_settings = _method(settings.get_settings)
    save_settings = _method(settings.save_settings)


class Operations(
    MemoryOperations,
    CaptureOperations,
    RecallOperations,
    HistoryOperations,
    CodeOperations,
    GovernanceOperations,
    ImportOperations,
    StoreOperations,
    HostOperations,
    DashboardOperations,
):
    """Every area together."""


AREAS: dict[str, list[Operation]] = {
    area.__name__.removesuffix("Operations").lower(): list(
        dict.fromkeys(filter(None, map(declaration, vars(area).values())))
    )
    for area in Operations.__bases__
}
OPERATIONS: dict[str, Operation] = {found.name: found for area in AREAS.values() for found in area}

REQUESTS: dict[str, type[Request[Any]]] = {
    kind.__name__: kind
    for kind in (
        *(delivery.Lookup, history.Beliefs, receipts.Delivery, receipts.Deliveries),
        *(reviews.Reviews, reviews.Fates, record.ReadRecords),
        *(intake.Write, revisions.Correction, notes.ReadNotes, Reanchor),
        *(FollowNotes, ReadFollowers, audiences.ReadReach),
        *(bindings.Identify, bindings.Register, repositories.Split, roster.RepoNames),
        *(handoffs.Start, handoffs.End, handoffs.Activity, listing.Latest),
        *(threads.Threads, threads.Close, controls.HostKey),
        *(sources.Holdings, batches.Batch),
        *(withheld.ReadWithheld, copies.StandIn, copies.EndSpares, gaps.ReadGaps, gaps.FillGap),
        *(erasure.Erase, sketches.ReadSketches),
    )
}
