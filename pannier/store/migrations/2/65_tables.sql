-- The whole text of each attached CSV file, and of each sheet of a workbook as CSV. Queries are computed from it.
CREATE TABLE attachment_sheets (
    chat_id TEXT NOT NULL,
    attachment_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,  -- empty for a CSV file
    text TEXT NOT NULL,
    PRIMARY KEY (chat_id, attachment_id, number),
    FOREIGN KEY (chat_id, attachment_id) REFERENCES attachments ON DELETE CASCADE
);
