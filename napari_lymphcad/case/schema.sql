-- Format version 2. docs/case-file.md describes it.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- What the machine found.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, finished TEXT, reader TEXT NOT NULL,
    request TEXT NOT NULL, fitted TEXT NOT NULL
);
CREATE TABLE blocks (
    block INTEGER PRIMARY KEY, run INTEGER NOT NULL,
    x0 INTEGER NOT NULL, y0 INTEGER NOT NULL, x1 INTEGER NOT NULL, y1 INTEGER NOT NULL,
    checksum INTEGER NOT NULL, records BLOB NOT NULL, bits BLOB NOT NULL
);
CREATE INDEX blocks_by_run ON blocks (run);
CREATE TABLE regions (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, outline BLOB NOT NULL,
    kind TEXT NOT NULL DEFAULT 'Follicle', name TEXT NOT NULL DEFAULT '', score REAL
);
CREATE TABLE maps (kind TEXT PRIMARY KEY, facts TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE models (reference TEXT PRIMARY KEY, content BLOB NOT NULL);

-- What people decided. No row is ever deleted: undo and redo switch `live`.
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, summary TEXT NOT NULL, state TEXT NOT NULL,
    x INTEGER, y INTEGER, width INTEGER, height INTEGER, regions INTEGER NOT NULL DEFAULT 0,
    read INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX edits_by_state ON edits (state, id);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key INTEGER NOT NULL, block INTEGER,
    made INTEGER NOT NULL, ended INTEGER, live INTEGER NOT NULL, details TEXT, shape BLOB,
    read INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX decisions_by_place ON decisions (kind, live, block);
CREATE INDEX decisions_by_key ON decisions (key) WHERE live;
CREATE INDEX decisions_by_made ON decisions (made);
CREATE INDEX decisions_by_ended ON decisions (ended) WHERE ended IS NOT NULL;
CREATE TABLE journal (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, reader TEXT NOT NULL, action TEXT NOT NULL, summary TEXT NOT NULL,
    edit INTEGER
);
CREATE TABLE statements (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, time TEXT NOT NULL, reader TEXT NOT NULL, content TEXT NOT NULL
);

-- Derived from both, in the same transaction as every change.
CREATE TABLE tallies (block INTEGER PRIMARY KEY, counts BLOB NOT NULL, density BLOB NOT NULL);
