import subprocess
import sys

import pytest

from seqthink.exporting import export
from seqthink.views import redaction
from seqthink.views.redaction import MARK, redact

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "Zq7Lm2Xv9Rt4" * 3
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PREFIXES = "sk- sk-ant-api03- sk-or-v1- sk_live_ ghp_ github_pat_ glpat- xoxb-1 AIza hf_ npm_ xai-"

SHAPES = [
    *(prefix + RANDOM for prefix in PREFIXES.split()),
    "AKIA" + "Q7" * 8,
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    f"{BEGIN}\n{RANDOM}\nAb==\n{END}",
    f"{BEGIN}\\n{RANDOM}\\n{END}",
    f"{BEGIN}\n{RANDOM}\n{RANDOM}",
]


@pytest.mark.parametrize("secret", SHAPES)
@pytest.mark.parametrize("frame", ["{}", "use `{}`.", '"a\\n{}"', "密钥{}です", "TOKEN_A={}, ok"])
def test_a_secret_is_known_by_its_shape(secret, frame):
    assert redact(frame.format(secret)) == (frame.format(MARK), 1)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("postgres://app:{}@db:5432/x", "p@ss:w0rd"),
        ("redis://:{}@cache", "hunter"),
        ("https://{}@example.invalid/repo", RANDOM),
        ("Authorization: Bearer {}", "abcdefghijklmnopqrstuvwx"),
        ('{{"authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
        ("send bearer {} next", RANDOM),
        ("curl -s -u admin:{} localhost", "hunter"),
        ("DB_PASSWORD={} ./run", "hunter"),
        ("export AWS_SECRET_ACCESS_KEY={}", "wJal/K7MDENG+bPxRfiCY"),
        ("POSTGRES_PASSWORD={}", "mysecretpassword"),
        ('"token": "set password={} first"', "hunter2"),
        ("API_KEY={}", "abcdefghij"),
        ("OPENAI_API_KEY='{}'", "sk-" + RANDOM),
        ('password = "{}"', "correct horse"),
        ('{{\\"apiKey\\": \\"{}\\"}}', RANDOM),
        ("password: {}.", "hunter2"),
        ("x-api-key: {}", RANDOM),
        ("/v1?access_token={}&page=2", RANDOM),
        ("/v1?token=abc&api_key={}&page=2", RANDOM),
        ("mysql --password {} db", "hunter22"),
        ("Server=x;Password={};", "S3cret!"),
        ("password: `{}`", "Xk9pQ2vL8z"),
        ("**password**: {}", "Xk9pQ2vL8z"),
        ("**API key:** {}", RANDOM),
        ("SEQTHINK_MODEL_KEY={}", RANDOM),
        ("DB_PASSWORD={} ./run", "Xk9(pQ2;vL8z"),
        ("DB_PASSWORD={}", "my_S3cr3t_pw9"),
        ("postgres://admin:{}@db", "Xk9/pQ2+vL8z"),
        ("POSTGRES_PASSWORD: {}", "supersecretvalue"),
        ("APP_SECRET={}", "Xk9(pQ2;vL8z"),
        ("DB_PWD={}", "hunter2"),
        ("secret_key_base: {}", RANDOM),
        ("https://hooks.slack.com/services/{}", RANDOM),
        ("https://example.invalid/a?X-Amz-Signature={}", RANDOM),
        ("curl.exe -sSu admin:{} localhost", "hunter"),
        ("curl --user=admin:{} localhost", "hunter"),
        ("curl localhost \\\n" + "  -H 'Accept: text/plain' \\\n" * 20 + "  -u bob:{}", "hunter"),
        ("curl localhost \\\r\n\t-u \\\r\n\tbob:{}", "hunter"),
        ("curl.exe localhost ^\r\n  -u bob:{}", "hunter"),
        ("curl.exe localhost `\n  -u bob:{}", "hunter"),
        ("deploy --token \\\n  {} --yes", "hunter22"),
        ("-H 'Authorization: Bearer \\\n  {}'", "abcdefghijklmnopqrstuvwx"),
        ("use {} here", f"ghp_{RANDOM[:24]}\\\n{RANDOM}"),
        ('const apiKey =\n  "{}";', RANDOM),
    ],
)
def test_a_secret_is_known_by_its_place(frame, secret):
    clean, count = redact(frame.format(secret))
    assert (clean, count) == (frame.format(MARK), 1)
    assert redact(clean) == (clean, 0)


@pytest.mark.parametrize("escape", ["\x1b", "\\x1b", "\\u001b", "\\033", "\\e", "^[", "\u241b", ""])
@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("~[32m{}~[0m", f"ghp_{RANDOM}"),
        ("id~[1;32m{}~[0m.", "AKIA" + "Q7" * 8),
        ("~[01;31m{} found", f"ghp_~[0m{RANDOM}"),  # as grep colours a match
        ('~[1;34m"apiKey"~[0m: ~[0;32m"{}"~[0m', RANDOM),  # as jq does
        ("DB_~[31mPASSWORD~[0m=~[38;5;196m{}~[0m next", "hunter"),
        ("~[1mAuthorization~[0m: Bearer {}", "abcdefghijklmnopqrstuvwx"),
    ],
)
def test_colours_do_not_hide_a_secret(frame, secret, escape):
    frame, secret = frame.replace("~", escape), secret.replace("~", escape)
    assert redact(frame.format(secret)) == (frame.format(MARK), 1)


def test_other_terminal_escapes_do_not_hide_a_secret():
    frame = "\x1b[01;31m\x1b[Ktoken\x1b(B\x1b[m\x1b[K=\x9b1m{}"
    assert redact(frame.format(RANDOM)) == (frame.format(MARK), 1)


def test_ordinary_text_runs_no_costly_pattern(monkeypatch):
    text = "The cache key omits the locale, so the token count is wrong: see cache.py (line 3)."
    monkeypatch.setattr(redaction, "_assigned", pytest.fail)
    monkeypatch.setattr(redaction, "_matches", pytest.fail)
    assert redact(text) == (text, 0)


@pytest.mark.parametrize(
    "text",
    [
        "commit " + "4f2a9c1e" * 5 + " sha256:" + "ab12" * 16,
        "550e8400-e29b-41d4-a716-446655440000",
        "task-0123456789abcdefghijklmnop and sk-learn-compatible-estimators",
        "token = lexer.next_token()",
        "secret = b64decode(raw)",
        "connect(password=password, token=self.token2)",
        "password: str, api_key: Optional[str] = None",
        "if password == expected1:",
        'input("Password: ") + read("x")',
        "max_tokens=100000 token_count=12345678",
        'API_KEY=$API_KEY TOKEN="${{ secrets.TOKEN }}" PASSWORD=<yours> SECRET=xxxxxxxx',
        "API_KEY=your-api-key-here",
        "{VERSION_META_KEY: LATEST_MODERN_VERSION}",
        'SORT_KEY=created_at CACHE_KEY = "a-rather-long-cache-key-name"',
        "password: `self.password`, at http://localhost:8080/users/@me",
        "PWD=/home/me PRIVATE_KEY=./keys/id2.pem",
        "The token: expired. The password: unchanged.",
        "Bearer authentication-is-required; Authorization: Bearer token",
        "http://localhost:8080/@me ssh://git@host:22/x http://host:80?to=a@b",
        "postgres://user:${PASSWORD}@db",
        "\x1b[32mPASSED\x1b[0m test_password \x1b[1mAPI_KEY\x1b[0m=$API_KEY",
        "curl localhost\ndocker run -u 1000:1000 app",
        f"The file starts with {BEGIN} and so is PKCS1.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == (text, 0)


def test_each_secret_is_counted():
    assert redact(f"ghp_{RANDOM} and hf_{RANDOM}") == (f"{MARK} and {MARK}", 2)


def test_hostile_notes_end():
    """At this size, a pattern that took quadratic time would not finish."""
    units = ["a", " ", "eyJ-", "sk-", "://a:", "token=", 'token="', "bearer a", BEGIN, "\\n", "x*"]
    units += ["curl -u ", "--token ", "a.", "&a", "eyJaaaaaaaaa.", "_-", "aaaaaaaaaaaaaaaa "]
    units += ["\x1b[", "\x1b[1mtoken=hunter22 ", "\\\n", "[1;"]
    leads = ["", "password=", BEGIN, "eyJaaaaaaaa.aaaaaaaa.", "curl "]
    script = (
        "from seqthink.views.redaction import redact\n"
        f"for unit in {units!r}:\n"
        f"    for lead in {leads!r}: redact(lead + unit * (100_000 // len(unit)) + '!')"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("cleared", [False, True])
def test_a_secret_that_the_automatic_title_cuts_stays_hidden(tools, cleared):
    start = "The staging deploy fails every single time that we connect with postgres://admin:"
    session_id = tools.add_step(content=f"{start}Xk9pQ2vL8zSecret77@db.internal/app")["session_id"]
    if cleared:
        tools.clear_history(session_id=session_id)
    for form in ("md", "html", "json"):
        assert b"Xk9p" not in export(tools.journal, session_id, form, redact=True).content
