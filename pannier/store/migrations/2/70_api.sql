-- Each reply that the API gave. A client sends its whole chat each time, and the digests find it among those stored.
CREATE TABLE api_replies (
    message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    key_id TEXT NOT NULL,
    asked TEXT NOT NULL,  -- digest of the client's messages up to the question
    answered TEXT NOT NULL  -- and up to this answer; empty if it is not one yet
);
CREATE INDEX api_replies_by_asked ON api_replies (asked);
CREATE INDEX api_replies_by_answered ON api_replies (answered);
