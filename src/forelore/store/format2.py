"""From the store's first format to its second."""

from forelore.store.database import Database


def upgrade(db: Database) -> None:
    pass
