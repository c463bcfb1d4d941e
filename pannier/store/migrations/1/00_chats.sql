CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    settings TEXT NOT NULL,
    head_id INTEGER,
    listed INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL,
    deleted REAL
);
CREATE INDEX chats_by_recency ON chats (listed, deleted, updated);

-- What the user allowed for one chat: a tool that writes, or a host off this machine.
CREATE TABLE grants (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (chat_id, name)
);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    parent_id INTEGER,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    status TEXT NOT NULL,
    created REAL NOT NULL,
    details TEXT NOT NULL  -- the other fields of Message, as JSON
);
CREATE INDEX messages_by_parent ON messages (chat_id, parent_id);

-- rowid is the message's id.
CREATE VIRTUAL TABLE message_search USING fts5(body, chat_id, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER unindex_message AFTER DELETE ON messages BEGIN
    DELETE FROM message_search WHERE rowid = old.id;
END;
