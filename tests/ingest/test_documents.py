import io
import sys
import zipfile

import pytest
from memvec.ingest import ingest

from tests.ingest.support import held, messages, the

pytest.importorskip("markitdown")


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n"


def docx(text):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    paragraph = f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{namespace}"><w:body>{paragraph}</w:body></w:document>',
        )
    return file.getvalue()


def test_pdf_word_and_html(me, notes):
    notes.write("a.pdf", pdf("Rent is 900"))
    notes.write("b.docx", docx("Işıklar kapalı"))
    notes.write("c.html", "<title>Menü</title><script>track()</script><body><h1>Çorba</h1></body>")
    assert ingest(me, notes).ok
    assert held(me) == ["# Çorba", "Işıklar kapalı", "Rent is 900"]
    assert the(me, "Çorba").name == "Menü"


def test_damaged_and_scanned_documents_are_named(me, notes):
    notes.write("a.pdf", "plain text under another name")
    notes.write("b.docx", docx("Cut short")[:80])
    notes.write("c.pdf", pdf(""))
    report = ingest(me, notes)
    assert [notice.path for notice in report.failed] == ["a.pdf", "b.docx", "c.pdf"]
    assert "OCR" in report.failed[2].message


def test_without_the_extra_the_rest_is_loaded(me, notes, monkeypatch):
    monkeypatch.setitem(sys.modules, "markitdown", None)
    notes.write("a.pdf", pdf("Rent is 900"))
    notes.write("b.md", "b")
    assert "[documents]" in messages(ingest(me, notes).failed)
    assert held(me) == ["b"]
