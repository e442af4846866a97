from forelore.admin import overview, savings
from forelore.advice import briefs
from forelore.context import Context
from forelore.recall import answers, context, selection


class RecallOperations(Context):
    """Finding memories, and fitting them into a budget."""

    recall = context.recall
    grounded_recall = answers.grounded_recall
    adaptive_context = context.adaptive_context
    recall_proactive = briefs.recall_proactive
    proactive_context = briefs.proactive_context
    context_savings = savings.context_savings
    reindex = overview.reindex
    _rank_memories = selection.rank_memories
    _key_memories = briefs.key_memories
