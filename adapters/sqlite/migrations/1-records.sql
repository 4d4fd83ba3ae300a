-- Bodies go in insertion order and only the small keys in random order, so a create dirties few pages.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    pk TEXT NOT NULL,
    sk TEXT NOT NULL,
    kind TEXT NOT NULL,
    version INTEGER NOT NULL,
    stamp INTEGER NOT NULL,
    ttl INTEGER,
    list_group TEXT,
    list_order TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX by_key ON records (pk, sk);
CREATE INDEX by_owner ON records (list_group, list_order) WHERE list_group IS NOT NULL;
CREATE INDEX by_ttl ON records (ttl) WHERE ttl IS NOT NULL;
