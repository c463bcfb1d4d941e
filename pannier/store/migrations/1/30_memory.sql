-- A compaction. It holds for every branch that passes through anchor_id, and changes no message.
CREATE TABLE folds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    previous_id INTEGER REFERENCES folds ON DELETE SET NULL,
    anchor_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    through_id INTEGER REFERENCES messages ON DELETE CASCADE,
    shrunk_id INTEGER REFERENCES messages ON DELETE CASCADE,
    undone INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL  -- the other fields of Fold, as JSON
);
CREATE INDEX folds_by_chat ON folds (chat_id, anchor_id);
CREATE INDEX folds_by_previous ON folds (previous_id);
CREATE INDEX folds_by_anchor ON folds (anchor_id);
CREATE INDEX folds_by_through ON folds (through_id);
CREATE INDEX folds_by_shrunk ON folds (shrunk_id);

CREATE TABLE fold_details (
    id INTEGER PRIMARY KEY,
    fold_id INTEGER NOT NULL REFERENCES folds ON DELETE CASCADE,
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    record TEXT NOT NULL  -- the other fields of Detail, as JSON
);
CREATE INDEX fold_details_by_fold ON fold_details (fold_id);
CREATE INDEX fold_details_by_message ON fold_details (message_id);

-- Earlier messages of the chat that are not on a fold's branch. With these, recall need not walk the branch.
CREATE TABLE fold_elsewhere (
    fold_id INTEGER NOT NULL REFERENCES folds ON DELETE CASCADE,
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (fold_id, message_id)
);
CREATE INDEX fold_elsewhere_by_message ON fold_elsewhere (message_id);

-- A pinned message, or a fact that the user typed.
CREATE TABLE pins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    message_id INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE,
    role TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX pins_by_chat ON pins (chat_id);
