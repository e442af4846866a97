"""Looking after a store and an installation: backups, erasure, audit, workspaces, settings."""
