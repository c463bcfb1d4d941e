import base64
import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pannier.core.errors import PannierError
from pannier.core.messages import Chat
from pannier.core.settings import Settings
from pannier.documents import read_pdf
from pannier.documents.intake import MAX_MEGABYTES, attach
from pannier.documents.passages import LONG
from pannier.documents.read_text import read_text
from pannier.documents.shelf import Shelf
from pannier.store import Store
from tests.documents.samples import pdf, picture, saved, text_file


@pytest.fixture
def store(home):
    store = Store(home)
    store.chats.add(Chat(id="chat", settings=Settings()))
    return store


@pytest.fixture
def read(store):
    def read(name, data):
        shelf = Shelf(store, "chat")
        file = shelf.file(attach(store, "chat", name, data).id)
        return file, shelf.passages(file)

    return read


def joined(passages):
    return "".join(passage.text for passage in passages)


def archive(name, data):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr(name, data)

    return saved(write)


LINES = st.lists(st.builds(str.__mul__, st.text('ab ,;".', max_size=12), st.sampled_from([1, 20, 300])), max_size=30)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(LINES, st.sampled_from(["notes.md", "table.csv"]))
def test_passages_are_the_whole_text_and_cite_their_own_lines(lines, name):
    text = "".join(f"{line}\n" for line in lines)
    passages = read_text(name, text.encode("utf-8-sig")).passages
    assert joined(passages) == text
    for passage in passages:
        assert len(passage.text) <= LONG
        assert passage.text in "".join(f"{line}\n" for line in lines[passage.first - 1 : passage.last])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_make_no_difference(read, encoding, end):
    text = "Grüße aus Köln, sagte Herr Müller.\nDie Gebühr für die Prüfung beträgt zwölf Euro.\n"
    file, passages = read("letter.txt", text.replace("\n", end).encode(encoding))
    assert (joined(passages), file.extent) == (text, 2)


@pytest.mark.parametrize("name", ["stock.csv", "STOCK.CSV", "stock"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("top", ["", "sep=,\n", "Stock in May\n\n", "Stock in May,,\n,,\n"])
def test_every_passage_of_a_table_keeps_the_header(read, name, delimiter, top):
    rows = "".join(f'A{n},"two\nlines",{n}\n' for n in range(200))
    _, passages = read(name, f"{top}code,remark,price\n{rows}".replace(",", delimiter).encode())
    rows = [passage for passage in passages if "lines" in passage.text]
    assert len(rows) > 3
    assert {passage.header for passage in rows} == {"code,remark,price\n".replace(",", delimiter)}
    assert all(passage.text.count('"') % 2 == 0 for passage in rows)


def test_a_log_loses_its_colour_codes(read):
    assert joined(read("a.log", b"\x1b[1;31mERROR\x1b[0m disk full\n")[1]) == "ERROR disk full\n"


def test_word_tables_form_fields_and_tracked_changes_count(read):
    document = docx.Document()
    change = document.add_paragraph("The fee is ")._element
    change.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>ten</w:delText></w:r></w:del>"))
    change.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>twelve</w:t></w:r></w:ins>"))
    field = "<w:sdtContent><w:p><w:r><w:t>Signed in Oslo</w:t></w:r></w:p></w:sdtContent>"
    change.addnext(parse_xml(f"<w:sdt {nsdecls('w')}>{field}</w:sdt>"))
    table = document.add_table(2, 3)
    for cell, text in zip(table.rows[0].cells, ["Item", "Size", "Price"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 1)).text = "Total"
    table.cell(1, 2).text = "40"
    document.sections[0].footer.paragraphs[0].text = "Draft"
    _, passages = read("resource", saved(document.save))
    assert joined(passages) == "The fee is twelve\nSigned in Oslo\n| Item | Size | Price |\n| Total | | 40 |\nDraft\n"
    assert passages[1].header == "| Item | Size | Price |\n"


def test_a_partly_scanned_pdf_names_the_pages_without_text(read):
    file, passages = read("resource", pdf([["One."], [], [], ["Four."], []]))
    assert [(passage.first, passage.text) for passage in passages] == [(1, "One.\n"), (4, "Four.\n")]
    assert "pages 2–3, 5" in file.remark


def test_a_pdf_locked_only_against_editing_is_read(read):
    assert joined(read("a.pdf", pdf([["Open."]], password=""))[1]) == "Open.\n"


REFUSED = {
    "scan": ("a.pdf", lambda: picture("PDF"), "scan"),
    "pdf password": ("a.pdf", lambda: pdf([["x"]], password="secret"), "encrypted"),
    "cut pdf": ("a.pdf", lambda: pdf([["x"]])[:200], "damaged"),
    "web page as pdf": ("a.pdf", lambda: b"<html>Sign in</html>", "not really a .pdf"),
    "cut docx": ("a.docx", lambda: saved(docx.Document().save)[:5000], "damaged"),
    "blank docx": ("a.docx", lambda: saved(docx.Document().save), "no text"),
    "docx password": ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "old word": ("a.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "old Office format"),
    "workbook": ("a.xlsx", lambda: archive("xl/workbook.xml", "<a/>"), "CSV"),
    "huge unpacked": ("a.docx", lambda: archive("word/document.xml", bytes(51 * 2**20)), "unpacks to more than"),
    "cut image": ("a.png", lambda: picture()[:60], "damaged"),
    "huge image": ("a.png", lambda: saved(lambda file: Image.new("1", (9000, 9000)).save(file, "PNG")), "megapixels"),
    "binary": ("a.bin", lambda: bytes(range(256)) * 40, "not a kind of file"),
    "empty": ("a.txt", lambda: b" \n", "empty"),
    "too large": ("a.log", lambda: bytes(MAX_MEGABYTES * 2**20 + 1), f"{MAX_MEGABYTES} MB"),
    "too many lines": ("a.log", lambda: b"a\n" * 1_000_001, "1,000,000 lines"),
}


@pytest.mark.parametrize(("name", "make", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_file_and_the_cause(store, name, make, cause):
    with pytest.raises(PannierError, match=f"^{name} .*{cause}"):
        attach(store, "chat", name, make())
    assert Shelf(store, "chat").is_empty


def test_a_pdf_with_too_many_pages_is_refused(read, monkeypatch):
    monkeypatch.setattr(read_pdf, "MAX_PAGES", 2)
    with pytest.raises(PannierError, match="has 3 pages and the limit is 2"):
        read("a.pdf", pdf([["x"]] * 3))


def test_a_photo_is_set_upright_scaled_and_stripped(store, read):
    exif = Image.Exif()
    exif[0x0112] = 6  # taken on its side
    file, _ = read("photo", picture("JPEG", (4096, 1024), exif=exif))
    sent = Image.open(io.BytesIO(base64.b64decode(Shelf(store, "chat").image(file.id))))
    assert (sent.size, dict(sent.getexif())) == ((512, 2048), {})
    assert "scaled down" in file.remark


def test_purging_a_chat_removes_its_files_and_their_index(store, read):
    read("a.txt", text_file(100, {5: "東京 and zeppelins."}))
    Shelf(store, "chat").keep_summary("digest", "A summary.")
    search = "SELECT count(*) FROM attachment_search WHERE body MATCH 'zeppelin OR harbour OR 東'"
    assert store.db.value(search)
    store.chats.purge("chat")
    assert not store.db.value(search)
    for table in ("attachments", "attachment_passages", "attachment_summaries"):
        assert not store.db.value(f"SELECT count(*) FROM {table}")
