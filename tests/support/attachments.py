"""The smallest files of each kind that an upload takes, and a reader for the PDFs that come back."""

from io import BytesIO
from zipfile import ZipFile

from pypdf import PdfReader, PdfWriter


def pdf():
    writer, file = PdfWriter(), BytesIO()
    writer.add_blank_page(100, 100)
    writer.write(file)
    return file.getvalue()


def zipped(name):
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr(name, "<document/>")
    return file.getvalue()


def docx():
    return zipped("word/document.xml")


def words_of_pdf(content):
    pages = PdfReader(BytesIO(content), strict=True).pages
    return " ".join(word for page in pages for word in page.extract_text().split())
