from forelore.admin import folders, overview, settings
from forelore.context import Context


class DashboardOperations(Context):
    """What an interactive client needs besides."""

    store_revision = overview.store_revision
    memory_graph = overview.memory_graph
    list_files = folders.list_files
    list_folder = folders.list_folder
    get_settings = settings.get_settings
    save_settings = settings.save_settings
