ALTER TABLE chats ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE chats ADD COLUMN folder TEXT NOT NULL DEFAULT '';  -- a folder exists while a chat is in it
DROP INDEX chats_by_recency;
CREATE INDEX chats_by_recency ON chats (listed, deleted, pinned, updated);
CREATE INDEX chats_by_folder ON chats (listed, deleted, folder, pinned, updated);
