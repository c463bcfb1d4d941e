-- Each request repeats most of the one before, so a chat stores each distinct piece of JSON once...
CREATE TABLE request_pieces (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    hash TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (chat_id, hash)
);

-- ...and each distinct list of messages as its last message plus the list before it.
CREATE TABLE request_links (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    hash TEXT NOT NULL,
    earlier TEXT NOT NULL,
    piece TEXT NOT NULL,
    PRIMARY KEY (chat_id, hash)
);

CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    link TEXT NOT NULL,    -- the body's messages
    fields TEXT NOT NULL,  -- the body's other fields, each as the hash of a piece
    details TEXT NOT NULL  -- the other fields of Sent, as JSON
);
CREATE INDEX requests_by_chat ON requests (chat_id, id);
CREATE INDEX requests_by_message ON requests (message_id);
