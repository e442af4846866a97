"""From the store's first format to its second."""

from forelore.store.database import Database


def upgrade(db: Database) -> None:
    _tombstones_know_their_origin(db)


def _tombstones_know_their_origin(db: Database) -> None:
    db.create(
        """
        ALTER TABLE tombstones ADD COLUMN clock TEXT NOT NULL DEFAULT '';
        ALTER TABLE tombstones ADD COLUMN copied INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE tombstones ADD COLUMN origin TEXT NOT NULL DEFAULT '';
        ALTER TABLE tombstones ADD COLUMN marks TEXT NOT NULL DEFAULT '';
        CREATE INDEX tombstones_by_origin ON tombstones (origin) WHERE origin <> '';
        CREATE INDEX endings_by_successor ON endings (successor);
        CREATE INDEX memories_secret ON memories (id) WHERE sensitivity = 'secret';
        """
    )
