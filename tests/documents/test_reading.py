import base64
import io
import zipfile
from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.generic import NameObject

from pannier.core.errors import PannierError
from pannier.core.messages import Chat
from pannier.core.settings import Settings
from pannier.documents import intake, read_pdf
from pannier.documents.intake import MAX_MEGABYTES, attach
from pannier.search.passages import LONG
from pannier.store import Store
from tests.documents.samples import pdf, picture, saved, text_file, workbook


@pytest.fixture
def store(home):
    store = Store(home)
    store.chats.add(Chat(id="chat", settings=Settings()))
    return store


@pytest.fixture
def read(store):
    def read(name, data):
        file = store.attachments.file("chat", attach(store, "chat", name, data).id)
        return file, store.attachments.passages(file)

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
    assume(text.strip())
    passages = intake.read(name, text.encode("utf-8-sig")).passages
    assert joined(passages) == text
    for passage in passages:
        assert len(passage.text) <= LONG
        assert passage.text in "".join(f"{line}\n" for line in lines[passage.first - 1 : passage.last])


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_code_page_that_is_guessed_from_a_few_letters_is_shown(name):
    assert "is a guess: if “Müller Köln” looks" in intake.read(name, "Müller;Köln".encode("cp1252")).remark
    assert "is a guess" in intake.read(name, "İstanbul'da yağış".encode("cp1254")).remark
    for data in ("Müller;Köln".encode(), "Müller;Köln".encode("utf-16"), "Müller;Köln\n".encode("cp1252") * 30):
        assert intake.read(name, data).remark == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_make_no_difference(read, encoding, end):
    text = "Grüße aus Köln, sagte Herr Müller.\nDie Gebühr für die Prüfung beträgt zwölf Euro.\n"
    file, passages = read("letter.txt", text.replace("\n", end).encode(encoding))
    assert (joined(passages), file.extent) == (text, 2)


@pytest.mark.parametrize("name", ["stock.csv", "STOCK.CSV", "stock"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("top", ["", "sep=,\n", "Stock in May\n\n", "Stock in May,,\n,,\n", "Stock,Acme Ltd,Q1\n"])
def test_every_passage_of_a_table_keeps_the_header(read, name, delimiter, top):
    rows = "".join(f'A{n},"two\nlines",{n}\n' for n in range(200))
    _, passages = read(name, f"{top}code,remark,price\n{rows}".replace(",", delimiter).encode())
    rows = [passage for passage in passages if "lines" in passage.text]
    assert len(rows) > 3
    assert {passage.header for passage in rows} == {"code,remark,price\n".replace(",", delimiter)}
    assert all(passage.text.count('"') % 2 == 0 for passage in rows)


def test_a_log_loses_its_terminal_codes_and_padding(read):
    log = b"\x1b[1;31mERROR\x1b(B\x1b[m disk full\n" + bytes(4099) + b"\x1b]0;title\x07\x1b[?25lrestarted\n"
    assert joined(read("a.log", log)[1]) == "ERROR disk full\nrestarted\n"
    assert joined(read("b.log", b"\x1b[1mOK\x1b[m\x0f\x07 _\x08N_\x08o\x1bM\n")[1]) == "OK No\n"


def test_one_stray_byte_spoils_one_character(read):
    file, passages = read("a.log", "Prüfung der Größe\n".encode() + "Gebühr\n".encode("cp1252"))
    assert (joined(passages), file.remark) == ("Prüfung der Größe\nGeb\ufffdhr\n", "1 character could not be read.")


@pytest.mark.parametrize(
    "line", ["2026-01-05 10:00:{0:02},123 INFO started\n", "Well, it was day {0} of the long trip.\n"]
)
def test_text_with_commas_is_no_table(read, line):
    assert read("a.txt", "".join(map(line.format, range(30))).encode())[0].unit == "line"


def test_word_keeps_the_meaning_of_its_formatting(read):
    document = docx.Document()
    paragraph = document.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" secret").font.hidden = True
    paragraph.add_run(" CO").font.hidden = False
    paragraph.add_run("2").font.subscript = True
    paragraph.add_run("old").font.strike = True
    parts = "<m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    document.add_paragraph()._element.append(parse_xml(f"<m:oMath {nsdecls('m')}><m:f>{parts}</m:f></m:oMath>"))
    document.add_paragraph("A bullet", "List Bullet")
    file, passages = read("a.docx", saved(document.save))
    assert (joined(passages), file.remark) == ("10⁶ CO₂~~old~~\n((a+b)/2)\nA bullet\n", "Not read: its hidden text.")
    document.add_paragraph("A clause", "List Number")
    assert "automatic numbering" in read("b.docx", saved(document.save))[0].remark


@pytest.mark.parametrize("turn", [0, 90, 270])
def test_pdf_values_stay_under_their_headings(read, turn):
    rows = [
        {50: "Item", 150: "Debit", 300: "Credit", 450: "Balance"},
        {50: "Rent", 220: "900.00", 520: "100.00"},
        {50: "Unknown"},
        {50: "Salary", 370: "500.00", 520: "600.00"},
    ]
    writer = PdfWriter(io.BytesIO(pdf([["Statement", *rows]])))
    writer.pages[0].rotate(-turn).transfer_rotation_to_content()
    writer.pages[0].rotate(turn)
    _, passages = read("a.pdf", saved(writer.write))
    assert joined(passages).splitlines() == [
        "Statement",
        "| Item | Debit | Credit | Balance |",
        "| Rent | 900.00 | | 100.00 |",
        "| Unknown | | | |",
        "| Salary | | 500.00 | 600.00 |",
    ]


def test_a_filled_form_gives_its_values(read):
    writer = PdfWriter(io.BytesIO(pdf([["Surname:"]])))
    fields = [{"/FT": NameObject("/Tx"), "/T": "f1[0]", "/V": "Okafor"}, {"/FT": NameObject("/Btn"), "/T": "Smoker"}]
    for field in fields:
        writer.add_annotation(0, {"/Subtype": "/Widget", "/Rect": [120, 795, 300, 812]} | field)
    _, passages = read("a.pdf", saved(writer.write))
    assert joined(passages) == "Surname:\nForm field f1[0] (beside “Surname”): Okafor\nForm field Smoker: not ticked\n"


def scan(lines):
    writer = PdfWriter(io.BytesIO(picture("PDF", (595, 842))))
    writer.pages[0].merge_page(PdfReader(io.BytesIO(pdf([lines]))).pages[0])
    return saved(writer.write)


def test_a_scan_with_recognised_text_is_read(read):
    file, passages = read("a.pdf", scan([""] * 20 + ["Dear Sir,"]))
    assert (joined(passages).strip(), file.remark) == ("Dear Sir,", "Pictures on page 1 were not read.")


def test_slides_are_read_with_their_notes(read):
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", "Ship in May"
    slide.notes_slide.notes_text_frame.text = "Or June"
    file, passages = read("resource", saved(slides.save))
    assert (joined(passages), file.unit, file.remark) == ("Plan\nShip in May\nNotes: Or June\n", "slide", "")


def test_a_web_page_is_read_as_shown(read):
    rows = "<tr><th>Site<th>Year<tr><td rowspan=2>Oslo<td>2020<tr><td>2021"
    page = f"<style>p{{}}</style><script>go()</script><p>5 m<sup>2</sup> &amp; a_b<p hidden>no</p><table>{rows}</table>"
    text = joined(read("a.HTML", page.encode())[1])
    assert text == "5 m² & a_b\n\n| Site | Year |\n| --- | --- |\n| Oslo | 2020 |\n| Oslo | 2021 |\n"


def test_an_email_is_decoded_with_its_attachments(read):
    mail = EmailMessage()
    mail["Subject"] = "Größe"
    mail.set_content("Schöne Grüße", cte="base64")
    mail.add_attachment(workbook({"Q1": [["a", "b"], [1, 2]]}), "application", "octet-stream", filename="q.xlsx")
    mail.add_attachment(picture(), "image", "png", filename="logo.png")
    file, passages = read("a.eml", mail.as_bytes())
    assert joined(passages).startswith("Subject: Größe\n\nSchöne Grüße\n\nAttachment: q.xlsx\nSheet Q1\na,b\n1,2\n")
    assert file.remark == "Its attachment logo.png was not read."


def test_an_email_in_an_unknown_character_set_is_read(read):
    mail = b"Content-Type: text/plain; charset=unknown-8bit\n\n" + "Schöne Grüße\n".encode()
    assert joined(read("a.eml", mail)[1]) == "Schöne Grüße\n"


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
    "workbook": ("a.xlsx", lambda: archive("xl/workbook.xml", "<a/>"), "cannot be read as a workbook"),
    "blank workbook": ("a.xlsx", lambda: workbook({"Sheet1": []}), "empty"),
    "too wide": ("a.csv", lambda: b"a," * 3000, "2,000 columns"),
    "archive": ("a.zip", lambda: archive("a.txt", "a"), "archive"),
    "scan with a footer": ("a.pdf", lambda: scan([""] * 51 + ["Scanned with PocketScan"]), "scan"),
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
    assert not store.attachments.files("chat")


def test_a_pdf_with_too_many_pages_is_refused(read, monkeypatch):
    monkeypatch.setattr(read_pdf, "MAX_PAGES", 2)
    with pytest.raises(PannierError, match="has 3 pages and the limit is 2"):
        read("a.pdf", pdf([["x"]] * 3))


def test_a_photo_is_set_upright_scaled_and_stripped(store, read):
    exif = Image.Exif()
    exif[0x0112] = 6  # taken on its side
    file, _ = read("photo", picture("JPEG", (4096, 1024), exif=exif))
    sent = Image.open(io.BytesIO(base64.b64decode(store.attachments.image("chat", file.id))))
    assert (sent.size, dict(sent.getexif())) == ((512, 2048), {})
    assert "scaled down" in file.remark


def test_purging_a_chat_removes_its_files_and_their_index(store, read):
    read("a.txt", text_file(100, {5: "東京 and zeppelins."}))
    read("a.csv", b"a,b\n1,2\n")
    store.attachments.keep_summary("chat", "digest", "A summary.")
    search = "SELECT count(*) FROM passage_search WHERE body MATCH 'zeppelin OR harbour'"
    assert store._db.value(search)
    store.chats.purge("chat")
    assert not store._db.value(search)
    for table in ("attachments", "attachment_passages", "attachment_summaries", "attachment_sheets"):
        assert not store._db.value(f"SELECT count(*) FROM {table}")
