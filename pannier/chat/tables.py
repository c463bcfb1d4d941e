"""A chat's tables, attached or in its library, and the tool that queries them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from pannier.core.messages import Note
from pannier.core.text import counted, shorten
from pannier.documents.content import Unreadable
from pannier.documents.intake import read_sheets
from pannier.documents.library import Library
from pannier.documents.notes import attached_files
from pannier.store import Store
from pannier.store.attachments import File
from pannier.tables.sheets import TEXT_SUFFIXES, Sheet
from pannier.tools.tool import Tool

if TYPE_CHECKING:  # its libraries are slow to load, and most chats have no table
    from pannier.tables.table import Table

LIBRARY_FILES = 3  # the model reads each one's columns
CACHED_FILES = 16


@dataclass(frozen=True)
class ChatTables:
    tool: Tool | None = None
    notes: dict[str, Note] = field(default_factory=dict)  # by attachment id, in place of the file's text


async def chat_tables(
    store: Store, chat_id: str, last_id: int | None, library: Library | None = None, question: str = ""
) -> ChatTables:
    """Returns the tables on the branch that ends at `last_id`. The question chooses among a library's many."""
    attached = [file for files in attached_files(store, chat_id, last_id).values() for file in files]
    # A file that is attached again under its name replaces the earlier one.
    files = [file for file in {file.name: file for file in attached}.values() if _is_table(file)]
    return await asyncio.to_thread(_gather, store, files, library, question) if files or library else ChatTables()


def _is_table(file: File) -> bool:
    return file.unit == "row" or (file.unit == "line" and PurePath(file.name).suffix.lower() in TEXT_SUFFIXES)


def _gather(store: Store, files: list[File], library: Library | None, question: str) -> ChatTables:
    tables: list[Table] = []
    for path in library.tables(question, LIBRARY_FILES) if library else []:
        with suppress(OSError, Unreadable):  # it has just changed, and the library will say how
            tables += _in_library(path, path.stat().st_mtime_ns, path.stat().st_size)
    notes = {}
    for file in files:
        tables += (own := _attached(store, file))
        # What long texts mean is beyond SQL, so such a table is searched as well.
        if own and not any(column.is_prose for table in own for column in table.columns):
            notes[file.id] = _note(file, own)
    if not tables:
        return ChatTables()
    from pannier.tables.tool import query_tool

    return ChatTables(query_tool(tables, question), notes)


@lru_cache(CACHED_FILES)
def _attached(store: Store, file: File) -> "list[Table]":
    from pannier.tables.table import read_tables

    stored = store.table_files.sheets(file.chat_id, file.id)
    # Format 1 kept a CSV file only as passages.
    stored = stored or [("", "".join(passage.text for passage in store.attachments.passages(file)))]
    return read_tables(file.name, [Sheet(*sheet) for sheet in stored])


@lru_cache(CACHED_FILES)
def _in_library(path: Path, *version: int) -> "list[Table]":
    from pannier.tables.table import read_tables

    return read_tables(path.name, read_sheets(path.name, path.read_bytes()))


def _note(file: File, tables: "list[Table]") -> Note:
    rows = counted(sum(table.rows for table in tables), "row")
    remarks = [file.remark, *(remark for table in tables for remark in (*table.remarks, *table.warnings))]
    for column in (column for table in tables for column in table.columns):
        remarks += [*column.remarks, *[f"Either {', or '.join(column.readings)}."] * bool(column.readings)]
    label = f"{file.name}: the model got its columns, and can query its {rows}. {shorten(' '.join(remarks), 600)}"
    return Note(source="attached", label=label.strip(), text="")
