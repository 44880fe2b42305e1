import socket
from random import Random

import pytest

from support.attachments import docx, pdf, zipped

PART = b'--b\r\nContent-Disposition: form-data; name="content"\r\n\r\nWhy?\r\n'
FILE = b'--b\r\nContent-Disposition: form-data; name="files"; filename="%s"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def test_files_are_known_by_name_however_they_were_saved(council):
    files = [
        ("Report.PDF", b"\xef\xbb\xbf" + pdf() + b"\0" * 2000, "application/octet-stream"),
        ("мой план.v2.docx", docx(), "text/plain"),
        ("notepad.txt", "Été\r\n".encode("utf-16")),
        ("empty.txt", b""),
    ]
    answer = council.finish(files=files)["stage1"][0]["response"]
    assert answer.startswith("I have read Report.PDF, мой план.v2.docx, notepad.txt, empty.txt.")


def test_an_empty_file_input_is_no_file(council):
    body = PART + FILE % b"" + b"\r\n--b--\r\n"
    started = council.send("POST", "/api/v1/debate", headers=MULTIPART, content=body).json()
    assert council.job(started)["status"] == "stage1_in_progress"


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.exe", b"MZ", "is not named .pdf, .docx or .txt"),
        ("txt", b"text", "is not named .pdf, .docx or .txt"),
        ("a.pdf", b"", "is not a whole PDF file"),
        ("a.pdf", pdf()[:200], "is not a whole PDF file"),
        ("a.pdf", docx(), "is not a whole PDF file"),
        ("a.docx", docx()[:-30], "is not a whole DOCX file"),
        ("a.docx", zipped("xl/workbook.xml"), "is not a whole DOCX file"),
        ("a.txt", b"x" * 1001, "is larger than 1,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_costs_nothing(council, name, content, complaint):
    council.world.stage(max_file_bytes=1000, autoconfig_mode="advanced")
    refused = council.debate(files=[("largest.txt", b"x" * 1000), (name, content)])
    assert (refused.status_code, refused.json()) == (422, {"detail": f"body.files: {name!r} {complaint}"})
    assert council.rounds() == 1000


def test_no_damage_to_a_docx_makes_a_server_error(council):
    chance, statuses = Random(0), set()
    for _ in range(60):
        damaged = bytearray(docx())
        for _ in range(4):
            damaged[chance.randrange(50, len(damaged))] = chance.randrange(256)
        statuses.add(council.debate(files=[("a.docx", bytes(damaged))]).status_code)
    assert statuses == {200, 422}


def test_too_many_files(council):
    assert [council.debate(files=[("a.txt", b"x")] * n).status_code for n in (100, 101)] == [200, 422]


def test_a_body_that_ends_inside_a_file_costs_nothing(council):
    refused = council.send(
        "POST", "/api/v1/debate", headers=MULTIPART, content=PART + FILE % b"a.txt" + b"ha"
    )
    assert (refused.status_code, council.rounds()) == (422, 1000)


def announce(council, length):
    """A connection that has begun an upload of this length."""
    connection = socket.create_connection(("127.0.0.1", council.client.base_url.port), timeout=60)
    head = "POST /api/v1/debate HTTP/1.1\r\nHost: mock\r\nAuthorization: Bearer mc_test\r\n"
    head += f"Content-Type: {MULTIPART['Content-Type']}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + PART + b"--b--\r\n")
    return connection


def test_a_huge_body_is_refused_before_it_arrives(council):
    with announce(council, 2**30) as connection:
        assert connection.recv(12) == b"HTTP/1.1 422"
    assert council.rounds() == 1000


def test_a_client_that_vanishes_during_its_upload_pays_nothing(council):
    with announce(council, 5000) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b""
    assert council.rounds() == 1000
