"""Mistakes get one clear message, and exit status 2."""

import pytest
from click.testing import CliRunner

from troth._cli import main
from troth.serving._http.server import bind

URL = "http://127.0.0.1:9"  # nothing in this file gets as far as connecting


@pytest.fixture
def troth_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "mumoo"], "Unknown API 'mumoo'. Did you mean 'mumo'?"),
        (["check", ""], "Unknown API ''."),
        (["check", "missing.yaml"], "missing.yaml: No such file"),
        (["check", "mumo", "--only", "auth-enforcd"], "Did you mean 'auth-enforced'?"),
        (["check", "mumo", "--require", "mumo/auth-enforcd"], "Did you mean 'mumo/auth-enforced'?"),
        (["check", "mumo", "--only", "status-*", "--require", "auth-*"], "which --only leaves out"),
        (["check", "mumo", "--url", URL, "--allow", "all"], "Unknown effect 'all'"),
        (["check", "--url", URL], "name the one API"),
        (["check", "mumo", "--url", "localhost:80"], "is not a base URL"),
        (["check", "mumo", "--url", ""], "The URL is empty"),
        (["check", "mumo", "--url", "http://me:pw@127.0.0.1"], "cannot hold a user or a password"),
        (["check", "mumo", "--control", URL], "needs --url"),
        (["check", "mumo", "-H", "no colon"], "must be written as NAME:VALUE"),
        (["check", "mumo", "--variant", "gzap"], "Did you mean 'gzip'?"),
        (["check", "mumo", "--url", URL, "--auth", "bearer=x"], "Did you mean 'bearerAuth'?"),
        (["check", "mumo", "--url", URL, "--exclude", "apendRound"], "Did you mean 'appendRound'?"),
        (["check", "mumo", "--url", URL, "--variant", "gzip"], "needs --control"),
        (["check", "mumo", "--url", "me:pw@127.0.0.1"], "'...@127.0.0.1' is not a base URL"),
        (["check", "mumo", "--timeout", "nan"], "must be over 0"),
        (["check", "mumo", "--set", "id=\udcff"], "the value of id is not text"),
        (["mock", "mumo", "--variant", "gzap"], "Did you mean 'gzip'?"),
    ],
)
def test_a_mistake_is_named(troth_here, arguments, message):
    result = troth_here(*arguments)

    assert result.exit_code == 2
    assert message in result.stderr


def test_a_port_in_use(troth_here):
    with bind("127.0.0.1", 0) as taken:
        result = troth_here("mock", "mumo", "--port", port := taken.getsockname()[1])

    assert result.exit_code == 2
    assert result.stderr == f"Error: Cannot listen on 127.0.0.1 port {port}: Address already in use.\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte = 3", "troth.toml: Unknown option 'budgte'. Did you mean 'budget'?"),
        ("[mock]\nbudget = 3", "troth.toml: [mock]: Unknown option 'budget'"),
        ("[chek]\nbudget = 3", "Did you mean 'check'?"),
        ('budget = "many"', "troth.toml: budget: 'many' is not a valid integer"),
        ("budget = 2.5", "troth.toml: budget: '2.5' is not a valid integer"),
        ('disposable = "no"', "troth.toml: disposable: must be true or false"),
        ("url = \n", "(at line 1, column 7)"),
    ],
)
def test_a_mistyped_config_is_named(troth_here, tmp_path, text, message):
    (tmp_path / "troth.toml").write_text(text)

    result = troth_here("list")

    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_config_gives_the_options_however_it_was_saved(troth_here, tmp_path, encoding, newline):
    text = f'api = "mumo"\nurl = "{URL}"\nbudget = 9\n[check]\nallow = ["write", "spend"]\ndry_run = true\n'
    (tmp_path / "troth.toml").write_text(
        text + '[check.set]\nmodels = ["a", "b"]\n', encoding, newline=newline
    )

    assert "At most 9 calls would spend." in troth_here("check").stdout
    assert "At most 4 calls would spend." in troth_here("check", "--budget", 4).stdout


def test_a_config_makes_only_its_own_url_disposable(troth_here, tmp_path):
    text = f'api = "mumo"\nurl = "{URL}"\nallow = "write,spend"\ndisposable = true\ndry-run = true'
    (tmp_path / "troth.toml").write_text(text)

    capped = [
        "At most 25 calls" in troth_here("check", *options).stdout
        for options in ([], ["--url", URL], ["--url", f"{URL}/live"], ["--url", f"{URL}/b", "--disposable"])
    ]

    assert capped == [False, False, True, False]


def test_a_fault_of_troths_own_is_not_a_broken_promise(troth_here, monkeypatch):
    monkeypatch.setattr("troth._registry.catalogue", lambda _: 1 / 0)

    result = troth_here("list")

    assert result.exit_code == 2
    assert result.stderr.startswith("Error: troth failed at ")
    assert result.stderr.endswith(": ZeroDivisionError: division by zero\n")


def test_the_shell_completes_names():
    asked = {"_TROTH_COMPLETE": "bash_complete", "COMP_WORDS": "troth check m", "COMP_CWORD": "2"}

    result = CliRunner().invoke(main, prog_name="troth", env=asked)

    assert result.stdout.split() == ["plain,mumo", "plain,mycouncil"]


def test_the_list_shows_what_an_api_has(troth_here):
    names, mumo = troth_here("list").stdout, troth_here("list", "mumo").stdout

    assert all(name in names for name in ("mumo", "asktone", "cosmo", "mycouncil"))
    assert all(
        word in mumo for word in ("appendRound", "mumo/replay-conflict", "round-fails", "gzip", "Errata")
    )
