-- An attachment's id is unique within its chat, so a copy of a chat keeps the ids that its messages name.
CREATE TABLE attachments (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    unit TEXT NOT NULL,  -- what passages are cited by: line, page or paragraph; empty for an image
    extent INTEGER NOT NULL,  -- how many of those units the file has
    characters INTEGER NOT NULL,
    remark TEXT NOT NULL,  -- what was lost in reading it
    image TEXT NOT NULL,  -- base64, as servers take it
    PRIMARY KEY (chat_id, id)
);

-- In order, a file's passages are its whole text.
CREATE TABLE attachment_passages (
    id INTEGER PRIMARY KEY,  -- only ties the row to the index; leave it out of a copy
    chat_id TEXT NOT NULL,
    attachment_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    header TEXT NOT NULL,  -- of the table that the passage is part of
    text TEXT NOT NULL,
    terms TEXT,  -- what to index, where that differs from the header and the text
    UNIQUE (chat_id, attachment_id, number),
    FOREIGN KEY (chat_id, attachment_id) REFERENCES attachments ON DELETE CASCADE
);

CREATE VIRTUAL TABLE attachment_search USING fts5(body, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER index_passage AFTER INSERT ON attachment_passages BEGIN
    INSERT INTO attachment_search (rowid, body) VALUES (new.id, coalesce(new.terms, new.header || ' ' || new.text));
END;
CREATE TRIGGER unindex_passage AFTER DELETE ON attachment_passages BEGIN
    INSERT INTO attachment_search (attachment_search, rowid, body)
    VALUES ('delete', old.id, coalesce(old.terms, old.header || ' ' || old.text));
END;

-- Summaries of parts of files, so that a retry goes on where the last try stopped.
CREATE TABLE attachment_summaries (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    digest TEXT NOT NULL,  -- of the model and the prompt
    text TEXT NOT NULL,
    PRIMARY KEY (chat_id, digest)
);
