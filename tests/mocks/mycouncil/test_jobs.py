import pytest

RESULTS = ("stage1", "stage2", "metadata", "stage3", "llm_cost", "error")
NOTES = [("notes.txt", b"Invoices are late.")]


def life(council, started):
    """The status, the progress and the filled fields, once a minute."""
    seen = []
    while not seen or seen[-1][0] not in ("complete", "failed"):
        job = council.job(started)
        seen.append((job["status"], job["progress"], [name for name in RESULTS if job[name] is not None]))
        council.world.clock.advance(60)
    return seen


def test_a_council_passes_through_its_stages(council):
    assert life(council, council.start(files=NOTES)) == [
        ("ocr_in_progress", 5, []),
        ("stage1_in_progress", 10, []),
        ("stage2_step1_in_progress", 35, ["stage1"]),
        ("stage2_step2_in_progress", 55, ["stage1"]),
        ("aggregation_in_progress", 70, ["stage1", "stage2"]),
        ("stage3_in_progress", 85, ["stage1", "stage2", "metadata"]),
        ("complete", 100, ["stage1", "stage2", "metadata", "stage3", "llm_cost"]),
    ]


@pytest.mark.parametrize(
    ("session_type", "fault", "statuses", "results"),
    [
        (1, "job-fails", "stage1 stage2_step1 stage2_step2 failed", ["stage1", "error"]),
        (1, "job-fails-early", "stage1 failed", ["error"]),
        (2, "", "adf_opening adf_rounds adf_verdict complete", list(RESULTS[:5])),
        (3, "", "adf_opening adf_rounds adf_verdict complete", list(RESULTS[:5])),
        (2, "job-fails", "adf_opening adf_rounds failed", ["stage1", "error"]),
        (3, "job-fails-early", "adf_opening failed", ["error"]),
    ],
)
def test_other_lives(council, session_type, fault, statuses, results):
    seen = life(council, council.start(fault, config={"session_type": session_type}))
    assert [status.removesuffix("_in_progress") for status, _, _ in seen] == statuses.split()
    assert seen[-1][1:] == (100, results)


@pytest.mark.parametrize("fault", ["", "job-fails"])
def test_an_ended_job_stays_as_it_is(council, fault):
    job = council.finish(fault)
    council.world.clock.advance(10**7)
    assert council.job(job) == job


@pytest.mark.parametrize(
    ("pace", "fault", "seconds"), [("quick", "", 1.25), ("real", "", 300), ("instant", "job-slow", 1800)]
)
def test_how_long_a_job_takes(open_council, pace, fault, seconds):
    council = open_council(pace=pace)
    started = council.start(fault, config={})
    council.world.clock.advance(seconds - 0.125)
    assert council.job(started)["status"] == "stage3_in_progress"
    council.world.clock.advance(0.125)
    assert council.job(started)["status"] == "complete"


def test_the_transcript_is_of_this_council_and_this_question(council):
    experts = [{"role_name": "Counsel", "model": "x/y"}, {"role_preset": "finance", "model": "x/z"}]
    job = council.finish(config={"experts": experts, "chairman": {"model": "x/chair"}}, files=NOTES)
    assert [(said["role_name"], said["model"]) for said in job["stage1"]] == [
        ("Counsel", "x/y"),
        ("Finance Lead", "x/z"),
    ]
    assert all("notes.txt" in said["response"] and "Postgres" in said["response"] for said in job["stage1"])
    assert job["stage2"]["label_to_model"] == {"Response A": "x/y", "Response B": "x/z"}
    assert job["stage3"]["model"] == "x/chair"
    assert "Should we move billing to Postgres" in job["stage3"]["executive_summary"]
    matrix = job["metadata"]["meta_statistics"]["preference_matrix"]
    assert matrix["Response A"]["Response B"] + matrix["Response B"]["Response A"] == 2


def test_the_seed_decides_the_text(open_council):
    first, again, other = (open_council(seed=seed).finish() for seed in (1, 1, 2))
    assert first == again
    assert first["stage1"] != other["stage1"]


def test_a_debate_records_the_rounds_that_it_used(council):
    job = council.finish(config={"session_type": 2})
    assert job["metadata"]["rounds_used"] == 3
    assert [each["round"] for each in job["stage2"]["rounds"]] == [1, 2, 3]


def test_both_encodings_mean_the_same(open_council):
    form = {"content": "Ça, ou 日本 & a+b?", "config": '{"session_type": 2}', "private": "true"}
    multipart, encoded = open_council(), open_council()
    started = multipart.start(**form)
    assert encoded.send("POST", "/api/v1/debate", data=form).json() == started
    assert (started["session_type"], started["private"]) == (2, True)
    multipart.wait()
    encoded.wait()
    assert multipart.job(started) == encoded.job(started)


def test_a_config_is_repeated_with_its_gaps_filled(council):
    sent = {
        "session_type": 2.0,
        "max_rounds": 2,
        "tier": "fast",
        "experts": [{"temperature": 0, "model": None}],
    }
    assert council.start(config=sent)["config_used"] == {
        "session_type": 2,
        "max_rounds": 2,
        "tier": "fast",
        "experts": [{"role_name": "Expert", "temperature": 0, "model": "alder/alder-mini"}],
        "chairman": {"temperature": 0.4, "model": "alder/alder-mini"},
        "adf_settings": {"max_rounds": 5},
    }
