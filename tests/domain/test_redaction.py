import random
import subprocess
import sys

import pytest

from seqthink.domain import redaction
from seqthink.domain.redaction import MARK, is_secret, redact
from seqthink.exporting import export

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "Zq7Lm2Xv9Rt4" * 3
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PREFIXES = "sk- sk-ant-api03- sk-or-v1- sk_live_ ghp_ github_pat_ glpat- xoxb-1 AIza hf_ npm_ xai-"
PREFIXES += " glcbt- rk_prod_ hvb. ntn_ sntryu_ pul- dp.pt. shpss_ HRKU- PMAK- pscale_pw_ sha256~"

SHAPES = [
    *(prefix + RANDOM for prefix in PREFIXES.split()),
    *(f"{prefix}a+b/{RANDOM * 2}==" for prefix in ("ABSK", "fm2_", "sntrys_", "ATATT3")),
    "AKIA" + "Q7" * 8,
    "dapi" + "4f2a" * 8,
    "SK" + "4f2a" * 8,
    "abc8Q" + "~" + RANDOM[:34],
    f"{RANDOM[:14]}.atlasv1.{RANDOM * 2}",
    "123456789:" + "AA" + RANDOM[:33],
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
        ("Uid=sa;Pwd={{{}}};", "a;b=c d"),
        ("Server=db;Password={};", "correct horse"),
        pytest.param("Server=db;Pwd={} works", RANDOM * 100, id="long password"),
        ("mysql -p'{}' shop", "a; b | c"),
        ("ALTER ROLE a PASSWORD '{}';", "it''s mine"),
        ('PGPASSWORD="{}"', "a rather long password"),
        ("<apiKey>{}</apiKey>", RANDOM),
        ('SECRET_KEY = "{}"', "some-words-as-a-secret"),
        ("Log in with password={}, then retry.", "hunter"),
        ('const apiKey =\n  "{}";', RANDOM),
    ],
)
def test_a_secret_is_known_by_its_place(frame, secret):
    clean, count = redact(frame.format(secret))
    assert (clean, count) == (frame.format(MARK), 1)
    assert redact(clean) == (clean, 0)


PASSWORD_PLACES = [
    "mysql -u root -p{} shop",
    "Run `/usr/bin/mysqldump -h db -p'{}' shop | gzip`.",
    'run(["mariadb", "-p{}", "shop"])',
    "docker login -u ci -p {} registry.invalid",
    'run(["podman", "login", "-p", "{}"])',
    "az login --service-principal -u app \\\n  -p={}",
    "sshpass -p {} ssh -p 2222 host",
    'sshpass -p "{}" scp a host:',
    "redis-cli -h cache -a {} ping",
    "It works with mongosh -u app -p {}.",
    "sqlcmd -S db -U sa -P {}",
    "ldapsearch -D cn=admin -w {} -b dc=a",
    "unzip -P {} a.zip",
    "7z x -p{} a.7z",
    "curl -H 'Accept: a/b; q=1' localhost?a=1&b=2 -u bob:{}",
    "tool --password {}",
    "tool --db-admin-password={} --yes",
    "redis-server --requirepass {}",
    "keytool -list -storepass {} -v",
    "openssl rsa -passin pass:{} -in a.pem",
    "machine a.invalid\n  login bob\n  password {}",
    "CREATE ROLE app LOGIN PASSWORD '{}' VALID UNTIL 'infinity';",
    "alter user app with encrypted password '{}';",
    "CREATE LOGIN app WITH PASSWORD = N'{}'",
    "SET PASSWORD FOR 'a'@'%' = '{}';",
    "GRANT ALL ON *.* TO a IDENTIFIED BY '{}';",
    "create user 'a'@'%' identified with caching_sha2_password by '{}';",
    'ALTER USER scott IDENTIFIED BY "{}";',
    "CREATE USER scott IDENTIFIED BY {};",
    "<server><password>{}</password></server>",
    '<wsse:Password Type="text">{}</wsse:Password>',
    "<dbPassword>\n  {}\n</dbPassword>",
    "<password><![CDATA[{}]]></password>",
    '<user name="a" password="{}"/>',
    '<add key="ClearTextPassword" value="{}" />',
    '<property name="connection.password">{}</property>',
    "<name>db.password</name>\n<value>{}</value>",
    "- name: DB_PASSWORD\n  value: {}",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "Password={};User ID=sa",
    '"Driver={{SQL Server}};Uid=sa;Pwd={}"',
    "jdbc:sqlserver://db;user=sa;password={}",
    "jdbc:mysql://db/shop?user=a&password={}&ssl=true",
    "jdbc:oracle:thin:scott/{}@db:1521/x",
    'connect("host=db user=app password={} dbname=shop")',
    "app:{}@tcp(db:3306)/shop",
]


@pytest.mark.parametrize("password", ["hunter", "MyPassword1", "Xk9(p!Q2#vL8z"])
@pytest.mark.parametrize("frame", PASSWORD_PLACES)
def test_a_password_is_known_by_its_place(frame, password):
    assert redact(frame.format(password)) == (frame.format(MARK), 1)


@pytest.mark.parametrize("stand_in", ["$DB_PASS", "${PASSWORD}", "********", MARK])
@pytest.mark.parametrize("frame", PASSWORD_PLACES)
def test_a_placeholder_for_a_password_stays(frame, stand_in):
    assert redact(frame.format(stand_in)) == (frame.format(stand_in), 0)


@pytest.mark.parametrize("mark", ["\\[REDACTED\\]", "[REDA…"])
@pytest.mark.parametrize("frame", ["mysql -p{}", "redis://:{}@cache", "A=b;Password={}"])
def test_a_mark_that_was_escaped_or_cut_stays(frame, mark):
    assert redact(frame.format(mark)) == (frame.format(mark), 0)


def test_redacting_twice_changes_nothing():
    parts = [*SHAPES, *(half for frame in PASSWORD_PLACES for half in frame.split("{}"))]
    parts += ["hunter2", MARK, "token=", "://a:", "\x1b[0m", "\\\n", *" \n\"'`@;,)"] * 8
    choose = random.Random(0).choices
    for _ in range(3000):
        clean, _ = redact("".join(choose(parts, k=8)))
        assert redact(clean) == (clean, 0)


def test_a_field_is_judged_by_its_name_and_its_value():
    assert is_secret("dbPassword", "hunter") and is_secret("token", RANDOM)
    assert not is_secret("token", "https://example.invalid/oauth2/token")
    assert not is_secret("title", RANDOM)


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
        "token = next(tokens); api_key=settings.API_KEY. The password is hashed.",
        "login(user=name, password=value)",
        "connect(\n    db_password=entered,\n    PASSWORD=settings.PASSWORD,\n)",
        "clientSecret: process.env.AUTH_AZURE_AD_B2C_CLIENT_SECRET!, apiKey: AUTH0_KEY",
        'token: "https://example.invalid/oauth2/token", authToken: "DATABASE_AUTH_TOKEN"',
        'RESET_TOKEN = "_password_reset_token"',
        "token: OAuth2Token, secret: Uint8Array, password: Argon2id",
        'password: "Password is too short"',
        "redis://[USER[:PASSWORD]@]HOST or unix://a.sock?db=0[&password=password]",
        "CACHE_KEY=" + "4f2a9c1e" * 5,
        "mysql -u root -p shop -P3306; mysql -p && pytest -pno:cacheprovider",
        "docker run --name mysql -p3306:3306 mysql; docker run --name mongo -p 80:80 mongo",
        "find /var/lib/mysql -perm 600; find . -name mysql -print",
        "docker login --password-stdin < key && mkdir -p build",
        "sshpass -f file ssh -p 2222 host",
        "sshpass -p leaks the password, and redis-cli -a prints a warning.",
        "Drop the --password flag. Use `--password` sparingly. Pass --no-password always.",
        "  --password TEXT  The password.\n  --db-password DB_PASSWORD",
        "A user is identified by 'email'. ALTER USER a IDENTIFIED BY RANDOM PASSWORD",
        "ALTER ROLE a PASSWORD NULL; ALTER ROLE b PASSWORD '%s'",
        'usage: login <user> <password> <b>now</b> <label for="password">Secret</label>',
        "<token>identifier</token> <password></password>",
        'f"Server={host};Password={password};Encrypt=true"',
        f"The file starts with {BEGIN} and so is PKCS1.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == (text, 0)


def test_nothing_is_compiled_on_import_and_little_for_ordinary_text():
    text = "Keep `token_count` in src/app/task_queue.py [1]; see https://example.invalid/design."
    script = (
        "from seqthink.domain.redaction import compiled, redact\n"
        "assert compiled.cache_info().currsize == 0\n"
        f"redact({text!r})\n"
        "assert compiled.cache_info().currsize <= 3"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_secret_is_counted():
    assert redact(f"ghp_{RANDOM} and hf_{RANDOM}") == (f"{MARK} and {MARK}", 2)


@pytest.mark.exhaustive
def test_hostile_notes_end():
    """At this size, a pattern that took quadratic time would not finish."""
    units = ["a", " ", "eyJ-", "sk-", "://a:", "token=", 'token="', "bearer a", BEGIN, "\\n", "x*"]
    units += ["curl -u ", "--token ", "a.", "&a", "eyJaaaaaaaaa.", "_-", "aaaaaaaaaaaaaaaa "]
    units += ["\x1b[", "\x1b[1mtoken=hunter22 ", "\\\n", "[1;"]
    units += ["mysql -p'", "; mysql -", "<password>", "=;pwd={", "?pwd=.", "create user a ", "''"]
    leads = ["", "password=", BEGIN, "eyJaaaaaaaa.aaaaaaaa.", "curl ", "mysql -p"]
    script = (
        "from seqthink.domain.redaction import redact\n"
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
