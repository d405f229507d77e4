"""Small documents, made for a test."""

import io
import zipfile

import openpyxl


def pdf(*pages):
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{4 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for number, text in enumerate(pages):
        stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents {5 + 2 * number} 0 R /Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    content, offsets = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    count = len(objects) + 1
    index = f"xref\n0 {count}\n0000000000 65535 f \n{offsets}trailer\n<< /Size {count} /Root 1 0 R >>\n"
    return f"{content}{index}startxref\n{len(content)}\n%%EOF".encode()


def workbook(**sheets):
    """A cell is a value, or (value, number format)."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(row, column, value)
                made.number_format = form or made.number_format
    return saved(book)


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def repacked(content, part, change):
    """An Office file with one part changed. `change` gets its bytes, and returns the new ones in pieces."""
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            with new.open(name, "w") as file:
                file.writelines(change(old.read(name)) if name == part else [old.read(name)])
    return packed.getvalue()


def with_sheet_xml(content, old, new):
    def change(xml):
        assert old.encode() in xml
        return [xml.replace(old.encode(), new.encode())]

    return repacked(content, "xl/worksheets/sheet1.xml", change)
