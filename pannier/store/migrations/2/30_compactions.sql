ALTER TABLE folds RENAME TO compactions;
ALTER TABLE fold_details RENAME TO compaction_details;
ALTER TABLE compaction_details RENAME COLUMN fold_id TO compaction_id;
ALTER TABLE fold_elsewhere RENAME TO compaction_elsewhere;
ALTER TABLE compaction_elsewhere RENAME COLUMN fold_id TO compaction_id;

DROP INDEX folds_by_chat;
DROP INDEX folds_by_previous;
DROP INDEX folds_by_anchor;
DROP INDEX folds_by_through;
DROP INDEX folds_by_shrunk;
DROP INDEX fold_details_by_fold;
DROP INDEX fold_details_by_message;
DROP INDEX fold_elsewhere_by_message;
CREATE INDEX compactions_by_chat ON compactions (chat_id, undone, anchor_id);
CREATE INDEX compactions_by_previous ON compactions (previous_id);
CREATE INDEX compactions_by_anchor ON compactions (anchor_id);
CREATE INDEX compactions_by_through ON compactions (through_id);
CREATE INDEX compactions_by_shrunk ON compactions (shrunk_id);
CREATE INDEX compaction_details_by_compaction ON compaction_details (compaction_id);
CREATE INDEX compaction_details_by_message ON compaction_details (message_id);
CREATE INDEX compaction_elsewhere_by_message ON compaction_elsewhere (message_id);

ALTER TABLE pins RENAME TO old_pins;
-- A pinned message, or a fact that the user typed.
CREATE TABLE pins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT REFERENCES chats ON DELETE CASCADE,  -- NULL: for all chats
    message_id INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE,
    role TEXT NOT NULL,
    text TEXT NOT NULL
);
INSERT INTO pins SELECT * FROM old_pins;
DROP TABLE old_pins;
CREATE INDEX pins_by_chat ON pins (chat_id);

-- Chats that a question in another chat may not draw on.
CREATE TABLE private_chats (chat_id TEXT PRIMARY KEY REFERENCES chats ON DELETE CASCADE);
