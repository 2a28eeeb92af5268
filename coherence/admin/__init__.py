"""Looking after a workspace: who may use it, backups, renaming and removing."""
