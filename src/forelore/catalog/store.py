from forelore.context import Context
from forelore.memory import access, audit, backups, encryption
from forelore.memory.stats import stats
from forelore.sync import copying, exporting, syncing


class StoreOperations(Context):
    """The store as a whole: its record, its copies and who may reach it."""

    stats = stats
    audit_log = audit.audit_log
    receipt_log = audit.receipt_log
    export_receipts = audit.export_receipts
    verify_receipts = audit.verify_receipts
    backup = backups.backup
    list_backups = backups.list_backups
    restore = backups.restore
    encrypt = encryption.encrypt
    export = exporting.export
    export_workspace = exporting.export_workspace
    import_export = exporting.import_export
    copy_store = copying.copy_store
    sync = syncing.sync
    sync_init = syncing.sync_init
    sync_join = syncing.sync_join
    sync_status = syncing.sync_status
    sync_leave = syncing.sync_leave
    whoami = access.whoami
    create_token = access.create_token
    list_tokens = access.list_tokens
    revoke_token = access.revoke_token
