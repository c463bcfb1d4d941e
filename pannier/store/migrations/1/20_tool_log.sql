CREATE TABLE tool_calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    chat_id TEXT REFERENCES chats ON DELETE CASCADE,  -- NULL for a call made by hand
    message_id INTEGER REFERENCES messages ON DELETE CASCADE,
    model TEXT NOT NULL,
    tool TEXT NOT NULL,
    origin TEXT NOT NULL,
    status TEXT NOT NULL,
    seconds REAL,  -- NULL if it never ran
    size INTEGER NOT NULL,  -- characters in the result
    repairs TEXT NOT NULL,  -- one on each line
    arguments TEXT NOT NULL
);
CREATE INDEX tool_calls_by_chat ON tool_calls (chat_id);
CREATE INDEX tool_calls_by_message ON tool_calls (message_id);
CREATE INDEX tool_calls_by_model ON tool_calls (model);
-- The charts read only this index, which is already in the order that percentiles need.
CREATE INDEX tool_calls_by_duration ON tool_calls (tool, seconds, status, model, time, chat_id);

-- Apart from the calls, so that listing them never reads a large result.
CREATE TABLE tool_results (
    id INTEGER PRIMARY KEY REFERENCES tool_calls ON DELETE CASCADE,
    traceback TEXT NOT NULL,
    result TEXT NOT NULL
);
