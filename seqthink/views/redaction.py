"""Finding common secrets in a text, by their shape or by the name that they are given.

Every pattern runs in linear time: none can rescan a long run of characters from each position in
it. Cheap tests decide which patterns run at all, and most are compiled only when first needed, so
ordinary text costs little.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate

MARK = "[REDACTED]"
# Most strings in a log are a short name, a hash or a time, and none of those can hold a secret.
_HARMLESS = re.compile(r"\w{0,15}|[0-9a-f]+|[\d:.+T-]+")

# A word's start, which may also follow an escape such as \n, %3D or a terminal's [32m.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[][mK]))"
_PREFIXED = (
    r"sk-(?=[a-z_-]{0,24}[A-Z0-9])[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w\w\.\w+)?",
    r"(?:xox[abeoprs]|xapp)-\d[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8|do[por]_v1|shpat|lin_api)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,}|hvs\.[\w-]{24,}",
    r"SG\.[\w-]{16,32}\.[\w-]{16,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}",
)
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[nr])+"
# In a shell variable only a space ends the value.
_SHELL_VALUE = r"(?![\"'`$<])([\w!#%*+-]{1,64}[(;,\[{][^\s\"'`]{3,200})"
_TOKENS = (
    f"{_START}({'|'.join(_PREFIXED)})",
    r"(?:(?<![\w-])|(?<=\\[nrt]))(eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*[^\W_][\w-]*)+)",  # JWT
)
# Every token lies within a run of 16 or more letters, digits, `_`, `.` and `-`. To find such runs
# quickly, those characters are translated to "x" and a row of x's is searched for.
_TOKEN_BYTES = bytes(ord("x" if re.match(rb"[\w.-]", bytes([n])) else " ") for n in range(256))
_SHORTEST_RUN = b"x" * 16
_LONG_RUN = re.compile(_SHORTEST_RUN + b"x*")
# Each pattern runs only if the lower-cased text holds its key. Its first group is the secret.
_SHAPES = {
    "-----begin ": (
        rf"(-----BEGIN {_KEY_LABEL}(?:(?!-----).){{16,}}-----END {_KEY_LABEL})",
        # A key that was pasted without its end.
        rf"(-----BEGIN {_KEY_LABEL}(?:{_LINE_BREAK}(?:Proc-Type|DEK-Info): [\w,-]+)*"
        rf"(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{16,}})+)",
    ),
    "://": (
        r"://[^\s:/@]*:(?!\d+[?#])([^\s/\"]+)@",
        r"://[\w.-]*:(?!\d+/)([\w+=]{1,64}/[\w+=/]{0,64})@",  # base64, not escaped
        r"://((?=[A-Za-z_-]*\d)[\w-]{20,})(?::[\w-]*)?@",  # a token in place of the user
    ),
    "password=": (rf"\b[A-Z_]{{0,40}}PASSWORD={_SHELL_VALUE}",),
    "secret=": (rf"\b[A-Z_]{{0,40}}SECRET={_SHELL_VALUE}",),
    "hooks": (r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",),
    "authorization": (
        r"(?i:authorization)[\\\"']{0,2} ?[:=] ?[\\\"']{0,2}(?i:bearer|basic|token) +"
        r"((?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{6,})",
    ),
    "bearer ": (r"\b(?i:bearer) +((?=[A-Za-z_.~+/-]*\d)[\w.~+/=-]{16,})",),
    "sig": (r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,})",),
}
_CURL_COMMAND = r"\bcurl(?:\.exe)?[ \t][^\n]*"
_CURL_USER = (
    r"[ \t\"'](?:-[A-Za-z]{0,6}[uU][ \t]*|--(?:proxy-)?user(?:=|[ \t]+))"
    r"[\"']?[\w.@-]{1,64}:([^\s\"']{4,})"
)
# Terminal escapes and line continuations, which can stand inside a secret or after its name.
# Each alternative starts with a literal character, which lets `re` skip ordinary text quickly.
_ESCAPE = r"(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)"
_INTERRUPTION = (
    rf"\x1b{_ESCAPE}|\u241b{_ESCAPE}|\ufffd{_ESCAPE}|\^\[{_ESCAPE}|\x9b[0-9;:?]{{0,40}}[A-Za-z]"
    rf"|\\\\?(?:x1[bB]|u001[bB]|033|e){_ESCAPE}"  # the escape character, spelled out
    r"|\[[0-9;]{1,40}m"  # a colour whose escape character was lost in pasting
    r"|\\[ \t]{0,8}\r?\n|\^(?<= \^)\r?\n|`(?<= `)\r?\n"  # sh, cmd and PowerShell
)
_INTERRUPTION_STARTS = "\x1b\u241b\ufffd^\x9b\\[`"

_NAME = (
    r"(?P<name>(?P<password>pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd))|secret(?:_key_base)?|token"
    r"|(?:api|access|account|auth|encryption|master|private|secret|signing)[_ -]?key"
    r"|(?-i:(?<=[A-Z]_)KEY))"
)
_ASSIGNMENT = re.compile(
    _NAME + r"(?:\\?[\"'`]|\*\*)?"
    r"(?P<sign>[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))(?:\*\*(?= ))?[ \t]{0,20}"
    r"(?:\r?\n[ \t]{1,40}(?=[\"']))?)"  # formatters move a long string to the next line
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>(?![),;])(?:(?!\\?(?P=quote))[^\n]){1,4096})\\?(?P=quote)"
    r"|[\"']?(?P<bare>(?:[^\s\"'`,;&()\[\]{}<>\\]|&(?!\w+=))+)(?P<call>[(\[{<])?)",
    re.IGNORECASE,
)
_NAME_PARTS = ("pass", "pwd", "secret", "token", "key")  # every name holds one of these
_NAME_AND_SIGN = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)[\\\"'`*]{0,2}[ \t]{0,20}[:=]"
)
_FIELD = re.compile(f"{_NAME}$", re.IGNORECASE)
_FLAG = re.compile(rf"--(?:[a-z]+-)?{_NAME} +[\"']?(?P<bare>[^\s\"'`]+)")
_STAND_IN = re.compile(
    r"\$[{(]?[A-Za-z_]\w*[})]?|\$[{(].*|[{<\[].*[}>\]]|%\(?\w+[%)]?s?|[x*.…_$-]+|(?:your|my)[_-]\D*"
    r"|none|null|nil|true|false|undefined|required|optional|string|redacted|password|pass",
    re.IGNORECASE,
)
_PLACE = re.compile(r"[.~]{0,2}/[a-z_.-]+/|https?://")
# Such as self.token, new_password or accessToken.
_VARIABLE = re.compile(
    r"[a-z_]\w{0,24}(?:\.[a-z_]\w{0,24})+"
    r"|[a-z_]{0,24}(?:pass|pwd?|secret|token|key)[a-z_]{0,24}\d?",
    re.IGNORECASE,
)


def redact(text: str) -> tuple[str, int]:
    """The text with each secret replaced by `MARK`, and how many there were."""
    if _HARMLESS.fullmatch(text):
        return text, 0
    kept: list[str] = []
    position = 0
    for start, end in sorted(secret_spans(text)):
        if start >= position:  # else two patterns found the same secret
            kept.append(text[position:start])
        position = max(position, end)
    return MARK.join([*kept, text[position:]]), len(kept)


def without_secrets(text: str) -> str:
    return redact(text)[0]


def without_cut_word(title: str) -> str:
    """A title made from a step's start may end in half a secret, which no pattern finds."""
    return re.sub(r"(?<!\S)\S+$", "…", title) if title.endswith("…") else title


def secrets_in(text: str) -> list[str]:
    return list(dict.fromkeys(text[start:end] for start, end in secret_spans(text)))


def is_secret(name: str, value: str) -> bool:
    """Whether a field of that name, with that whole value, looks like a credential."""
    found = _secret_name(name)
    return found is not None and _fits(value, password=bool(found["password"]))


@lru_cache(maxsize=256)  # a log repeats the same few field names on every line
def _secret_name(name: str) -> re.Match[str] | None:
    return _FIELD.search(name)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.DOTALL)


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Searches the text as it is, and again as it reads without its interruptions."""
    spans = _plain_secrets(text)
    if not any(map(text.__contains__, _INTERRUPTION_STARTS)):
        return spans
    interruption = _compiled(_INTERRUPTION)
    if not interruption.search(text):
        return spans
    pieces = interruption.split(text)
    piece_ends = list(accumulate(map(len, pieces)))
    shifts = [0, *accumulate(len(found[0]) for found in interruption.finditer(text))]
    for start, end in _plain_secrets("".join(pieces)):
        first, last = bisect_right(piece_ends, start), bisect_right(piece_ends, end - 1)
        spans.append((start + shifts[first], end + shifts[last]))
    return spans


def _plain_secrets(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    lowered, runs = text.lower(), text.encode("ascii", "replace").translate(_TOKEN_BYTES)
    if _SHORTEST_RUN in runs:
        for run in _LONG_RUN.finditer(runs):
            spans += _matches(_TOKENS, text, *run.span())
    for key in filter(lowered.__contains__, _SHAPES):
        spans += _matches(_SHAPES[key], text, 0, len(text))
    if "curl" in text:
        for command in _compiled(_CURL_COMMAND).finditer(text):
            spans += _matches([_CURL_USER], text, *command.span())
    if any(map(lowered.__contains__, _NAME_PARTS)):
        spans += _named_secrets(text, lowered)
    return spans


def _matches(patterns: Iterable[str], text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for pattern in patterns:
        for found in _compiled(pattern).finditer(text, start, end):
            if not _STAND_IN.fullmatch(found[1]):
                yield found.span(1)


def _named_secrets(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    if _NAME_AND_SIGN.search(lowered):
        yield from _assigned(text, 0, len(text))
    for found in _FLAG.finditer(text):
        if _looks_random(found["bare"], 6) and not _is_code(found["bare"]):
            yield found.span("bare")


def _assigned(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Finds `name = value`. Ordinary code has these names too, so the value must look secret."""
    for found in _ASSIGNMENT.finditer(text, start, end):
        if not found["quoted"]:
            value = found["bare"].rstrip(".")
            if not found["call"] and _fits_unquoted(value, found):
                yield found.start("bare"), found.start("bare") + len(value)
        elif _fits_quoted(found):
            yield found.span("quoted")
        else:
            yield from _assigned(text, *found.span("quoted"))


def _fits_quoted(found: re.Match[str]) -> bool:
    value = found["quoted"]
    if found["quote"] == "`" or found["name"].upper() == "KEY":  # more often code than a secret
        return " " not in value and _looks_random(value, 8) and not _is_code(value)
    return _fits(value, password=bool(found["password"]))


def _fits_unquoted(value: str, found: re.Match[str]) -> bool:
    shortest = 4 if found["password"] else 8
    tight = found["sign"] == "=" and len(value) >= shortest
    if found["name"].upper() == "KEY":  # SORT_KEY and CACHE_KEY are no secrets
        return len(value) >= 16 and any(map(str.isdigit, value)) and not _is_code(value)
    in_yaml = found["sign"] == ": " and bool(found["password"]) and len(value) >= 8
    if (tight or in_yaml) and found["name"].isupper():  # an environment variable's value
        return not (_STAND_IN.fullmatch(value) or _PLACE.match(value))
    telling = (tight and bool(found["password"])) or _looks_random(value, max(shortest, 6))
    return telling and not _is_code(value)


def _fits(literal: str, *, password: bool) -> bool:
    if _STAND_IN.fullmatch(literal):
        return False
    if password:
        return len(literal) >= 4 and literal == literal.strip()
    return " " not in literal and (_looks_random(literal, 8) or len(literal) >= 20)


def _looks_random(value: str, shortest: int) -> bool:
    return (
        len(value) >= shortest
        and any(c.isalpha() for c in value)
        and (any(c.isdigit() for c in value) or sum(c.isupper() for c in value[1:]) > 5)
    )


def _is_code(value: str) -> bool:
    return bool(_STAND_IN.fullmatch(value) or _PLACE.match(value) or _VARIABLE.fullmatch(value))
