-- The indexes hold what index_text() makes of a text, so their tokenizer must do no more than split at spaces.

DROP TABLE message_search;
-- rowid is the message's id.
CREATE VIRTUAL TABLE message_search USING fts5(body, chat_id, tokenize = "ascii tokenchars '-_.@/:+'");
CREATE VIEW message_texts AS
SELECT id, chat_id, text || ' ' || coalesce(
    (SELECT group_concat(atom, ' ') FROM json_tree(details)
     WHERE path LIKE '$.rounds[%].calls[%]' AND key = 'result' OR path LIKE '$.rounds[%]' AND key = 'text'
        OR path LIKE '$.attachments[%]' AND key = 'name'), '') AS text
FROM messages WHERE status != 'running';
INSERT INTO message_search (rowid, body, chat_id) SELECT id, index_text(text), chat_id FROM message_texts;
CREATE TRIGGER index_message AFTER INSERT ON messages BEGIN
    INSERT INTO message_search (rowid, body, chat_id)
    SELECT id, index_text(text), chat_id FROM message_texts WHERE id = new.id;
END;
CREATE TRIGGER reindex_message AFTER UPDATE ON messages WHEN new.status != 'running' BEGIN
    DELETE FROM message_search WHERE rowid = new.id;
    INSERT INTO message_search (rowid, body, chat_id)
    SELECT id, index_text(text), chat_id FROM message_texts WHERE id = new.id;
END;
CREATE INDEX messages_with_attachments ON messages (chat_id)
WHERE role = 'user' AND json_array_length(details, '$.attachments') > 0;

DROP TRIGGER index_passage;
DROP TRIGGER unindex_passage;
DROP TABLE attachment_search;
ALTER TABLE attachment_passages RENAME TO old_passages;
-- In order, a file's passages are its whole text. Their ids are consecutive.
CREATE TABLE attachment_passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT NOT NULL,
    attachment_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    header TEXT NOT NULL,  -- of the table that the passage is part of
    text TEXT NOT NULL,
    UNIQUE (chat_id, attachment_id, number),
    FOREIGN KEY (chat_id, attachment_id) REFERENCES attachments ON DELETE CASCADE
);
CREATE VIRTUAL TABLE passage_search USING fts5(body, tokenize = "ascii tokenchars '-_.@/:+'");
-- A passage is also found by its file's name.
CREATE TRIGGER index_passage AFTER INSERT ON attachment_passages BEGIN
    INSERT INTO passage_search (rowid, body)
    SELECT new.id, index_text(name || ' ' || new.header || ' ' || new.text)
    FROM attachments WHERE chat_id = new.chat_id AND id = new.attachment_id;
END;
CREATE TRIGGER unindex_passage AFTER DELETE ON attachment_passages BEGIN
    DELETE FROM passage_search WHERE rowid = old.id;
END;
INSERT INTO attachment_passages
SELECT id, chat_id, attachment_id, number, first, last, header, text FROM old_passages ORDER BY id;
DROP TABLE old_passages;

-- What an embedding model made of a text, a byte for each dimension. They can be made again, so they do not travel.
CREATE TABLE message_vectors (
    id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX message_vectors_by_model ON message_vectors (model);
CREATE TABLE passage_vectors (
    id INTEGER PRIMARY KEY REFERENCES attachment_passages ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX passage_vectors_by_model ON passage_vectors (model);
