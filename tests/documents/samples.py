"""Builds files to attach."""

import io
import random

import xlsxwriter
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

WORDS = """harbour ledger copper window season market letter garden signal bridge engine valley timber report meadow
lantern orchard furnace pattern voyage council cellar ribbon saddle thunder granite compass village""".split()  # noqa: SIM905


def prose(lines, seed=0):
    """Returns lines of one sentence each, no two alike."""
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=12)).capitalize() + "." for _ in range(lines)]


def text_file(lines, facts=None):
    """`facts` replaces the lines with these numbers."""
    return "".join(f"{(facts or {}).get(at, line)}\n" for at, line in enumerate(prose(lines), 1)).encode()


def _names(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def _line(line):
    if isinstance(line, str):
        return f"({line}) Tj T*"
    return " ".join(f"{x - 50} 0 Td ({text}) Tj {50 - x} 0 Td" for x, text in line.items()) + " T*"


def workbook(sheets):
    def write(file):
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)

    return saved(write)


def pdf(pages, password=None):
    """Each page is a list of lines; a table's line is {x: text}. An empty password locks against editing only."""
    writer = PdfWriter()
    font = _names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 10 Tf 15 TL 50 800 Td {' '.join(map(_line, lines))} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def picture(kind="PNG", size=(40, 30), **options):
    return saved(lambda file: Image.new("RGB", size, "red").save(file, kind, **options))


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()
