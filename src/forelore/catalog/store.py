from forelore.access import tokens
from forelore.admin import audit, backups
from forelore.admin.overview import stats
from forelore.context import Context
from forelore.sync import devices, exports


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
    encrypt = backups.encrypt
    export = exports.export
    export_workspace = exports.export_workspace
    import_export = exports.import_export
    copy_store = exports.copy_store
    sync = devices.sync
    sync_init = devices.sync_init
    sync_join = devices.sync_join
    sync_status = devices.sync_status
    sync_leave = devices.sync_leave
    whoami = tokens.whoami
    create_token = tokens.create_token
    list_tokens = tokens.list_tokens
    revoke_token = tokens.revoke_token
