from forelore.context import Context
from forelore.documents import batches, folders, jobs, postgres, sources, texts
from forelore.knowledge import repository
from forelore.llm import assistant


class ImportOperations(Context):
    """Bringing in what is already written down, and the optional LLM."""

    learn = repository.learn
    ingest = texts.ingest
    import_document_tree = folders.import_document_tree
    import_obsidian_vault = folders.import_obsidian_vault
    preview_document_tree = folders.preview_document_tree
    import_postgres = postgres.import_postgres
    list_sources = sources.list_sources
    start_import = jobs.start_import
    import_status = jobs.import_status
    list_imports = jobs.list_imports
    cancel_import = jobs.cancel_import
    resume_import = jobs.resume_import
    llm_status = assistant.llm_status
    test_llm = assistant.test_llm
    llm_activity = assistant.llm_activity
    _source_holdings = sources.source_holdings
    _note_source = sources.note_source
    _write_documents = batches.write_documents
    _link_documents = batches.link_documents
    _settle_missing = batches.settle_missing
