-- 'once', 'chat' or 'deny'; empty if the user was not asked, and for the calls from before this column.
ALTER TABLE tool_calls ADD COLUMN approval TEXT NOT NULL DEFAULT '';
