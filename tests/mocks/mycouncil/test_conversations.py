import pytest

from support.attachments import words_of_pdf

RETRIEVAL = {"search_url": "https://search.example.com/v1", "token": "s3cret"}


def path(started, rest):
    return f"/api/conversations/{started['conversation_id']}/{rest}"


def test_a_link_opens_with_no_key_until_it_is_withdrawn(council):
    job = council.finish(content="Is <script>alert(1)</script> safe?")
    shared = council.send("POST", path(job, "share")).json()
    assert shared["is_public"] is True
    assert council.send("POST", path(job, "share")).json() == shared
    del council.client.headers["Authorization"]
    page = council.client.get(shared["share_url"])
    assert "Is &lt;script&gt;alert(1)&lt;/script&gt; safe?" in page.text
    assert "<script>" not in page.text
    assert job["stage3"]["final_recommendation"] in page.text
    for _ in range(2):
        assert council.send("DELETE", path(job, "share")).status_code == 200
    again = council.send("POST", path(job, "share")).json()
    assert [council.client.get(each["share_url"]).status_code for each in (shared, again)] == [404, 200]


@pytest.mark.parametrize(
    "question", ["Is a (b) \\ “café” enough?", "Стоит ли переходить на Postgres?", "要迁移吗"]
)
def test_exports_hold_the_question_and_the_verdict(council, question):
    job = council.finish(content=question)
    text, pdf = (council.send("GET", path(job, f"export/{kind}")) for kind in ("txt", "pdf"))
    assert text.headers["content-type"] == "text/plain; charset=utf-8"
    assert pdf.headers["content-type"] == "application/pdf"
    for words in (text.text, words_of_pdf(pdf.content)):
        assert question in words
        assert job["stage3"]["final_recommendation"] in words


def test_a_long_pdf_loses_nothing_between_pages(council):
    job = council.finish(content="\n".join(f"line{n}" for n in range(200)))
    text, pdf = (council.send("GET", path(job, f"export/{kind}")) for kind in ("txt", "pdf"))
    assert words_of_pdf(pdf.content).split() == text.text.split()


def test_an_early_export_holds_what_has_been_said_so_far(council):
    started = council.start()
    assert "Recommendation" not in words_of_pdf(council.send("GET", path(started, "export/pdf")).content)
    council.wait()
    assert "Recommendation" in words_of_pdf(council.send("GET", path(started, "export/pdf")).content)


@pytest.mark.parametrize(("maker", "stranger"), [("test", "other"), ("test", "member"), ("member", "test")])
def test_work_is_hidden_from_everybody_else(council, maker, stranger):
    job = council.using(f"mc_{maker}").finish()
    routes = [
        ("GET", f"/api/v1/jobs/{job['job_id']}"),
        *((method, path(job, "share")) for method in ("POST", "DELETE")),
        *(("GET", path(job, f"export/{kind}")) for kind in ("pdf", "txt")),
    ]
    for name, status in ((stranger, 404), (maker, 200)):
        assert [council.using(f"mc_{name}").send(*route).status_code for route in routes] == [status] * 5


@pytest.mark.parametrize("fields", [{"private": True}, {"retrieval": RETRIEVAL, "private": False}])
def test_a_private_debate_can_be_exported_and_not_shared(council, fields):
    job = council.finish(**fields)
    assert job["private"] is True
    assert council.send("POST", path(job, "share")).status_code == 403
    assert council.send("GET", path(job, "export/pdf")).status_code == 200


@pytest.mark.parametrize(
    ("fields", "agents", "most"),
    [
        ({}, ["agent_0", "agent_1", "agent_2"], 10),
        ({"token": "", "tokens": {"2": "s3cret"}, "max_requests": 4}, ["agent_2"], 4),
    ],
)
def test_retrieval_is_summed_up_without_its_tokens(council, fields, agents, most):
    job = council.finish(config={}, retrieval=RETRIEVAL | fields)
    assert job["retrieval"] == {"agents": agents, "max_requests": most, "used": 0}
    assert not any(b"s3cret" in entry.body for entry in council.world.journal)


@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"search_url": url}
            for url in ("", "http://127.0.0.1:1", "http://[::1]/", "http://[", "ftp://a.example")
        ),
        *({"search_url": f"http://{host}/"} for host in ("192.0.2.1", "localhost", "a.localhost.")),
        {"token": ""},
        {"token": ["s3cret"]},
        {"tokens": {"0": "s3cret"}},
        {"tokens": "s3cret"},
        {"token": "", "tokens": {"3": "s3cret"}},
    ],
)
def test_bad_retrieval_is_refused_without_its_tokens(council, fields):
    refused = council.debate(config={}, retrieval=RETRIEVAL | fields)
    assert (refused.status_code, "s3cret" in refused.text, council.rounds()) == (422, False, 1000)
