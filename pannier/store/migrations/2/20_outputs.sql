-- The bytes of the tables, charts, pictures and files that a chat's calls made. The id is their hash.
CREATE TABLE outputs (
    id TEXT NOT NULL,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    data BLOB NOT NULL,
    PRIMARY KEY (id, chat_id)
);
CREATE INDEX outputs_by_chat ON outputs (chat_id);
