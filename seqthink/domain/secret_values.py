"""Telling a secret from the code, placeholder or word that can stand in its place."""

import re

from seqthink.domain.secret_patterns import compiled

_PLACEHOLDER = (
    r"(?i)\$[{(]?[a-z_]\w*[})]?|\$\d|\$env:\w+|[$#][{(].*|[{<\[].*[}>\]]|\{\{.*|<[a-z_-]+"
    r"|%\(?\w+[%)]?s?|%s\W%s|[x*.…_$?-]+|(?:your|my)[_-]\D*"
    r"|none|null|nil|true|false|undefined|required|optional|string|redacted"
    r"|(?:pass(?:word|wd)?|pwd)\]*"
    r"|\\?\[(?:REDACTED\\?\]\W*|[A-Z]*…)"  # our own mark, also escaped for Markdown or cut
)
_PLACE = r"[.~]{0,2}/[a-z_.-]+/|https?://"
# Such as DB_PASSWORD or AUTH0_SECRET.
_CONSTANT = r"(?:[A-Z][A-Z0-9]{0,15}_)+(?:PASS(?:WORD)?|PWD|SECRET|TOKEN|KEY)"
# Such as self.token, process.env.API_KEY!, new_password or accessToken.
_VARIABLE = (
    r"(?i:[a-z_]\w{0,24}(?:\??\.[a-z_]\w{0,24})*\??\.(?:[a-z_]\w{0,24}|(?-i:[A-Z0-9_]+|[a-z_]+))!?"
    r"|[a-z_]{0,24}(?:pass|pwd?|secret|token|key)[a-z_]{0,24}\d?)"
    rf"|{_CONSTANT}"
)
# Words joined as in an identifier. A random string has no such long runs of lower case.
_WORDS = r"_*(?:(?:[A-Z]?[a-z]{2,16}|By|To|Id)(?![a-z])[_.-]?)+|[A-Z]{2,16}(?:[_-][A-Z]{2,16})+"
# The digits in these do not make a value random.
_TERM = (
    r"(?i)oauth[12]|base(?:32|64)|u?int(?:8|16|32|64)|utf-?8|sha-?(?:1|256|512)|[ehr]s(?:256|512)"
    r"|aes-?(?:128|256)|argon2|pbkdf2|ed25519|x509"
)
# Such as "Password is too short" or "Enter your password".
_MESSAGE = r"[Pp]asswords? [a-z]|[A-Z][a-z]+ (?:[a-z]+ ){0,5}passwords?\b"
_PORTS = r"[\d.:]+:\d+(?:/[a-z]{3})?"
# What follows a flag in a sentence about it, in a help text, or in find's -print and -prune.
_FLAG_WORDS = (
    "flag flags option options argument arguments parameter switch value prompt prompts instead "
    "with without when then from only also does will must should works takes requires "
    "text arg str rint rint0 rune"
)
_NEXT_WORD = r" (?:an?|the|it|its|that|is|are|be|for|to|in|on|of|if|and|or|not|from|about)\s"


def is_placeholder(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER).fullmatch(value))


def is_place(value: str) -> bool:
    return bool(compiled(_PLACE).match(value))


def is_code(value: str) -> bool:
    return is_placeholder(value) or is_place(value) or bool(compiled(_VARIABLE).fullmatch(value))


def looks_random(value: str, shortest: int) -> bool:
    if len(value) < shortest or not any(map(str.isalpha, value)):
        return False
    if any(map(str.isdigit, value)):
        return any(map(str.isdigit, compiled(_TERM).sub("", value)))
    return sum(map(str.isupper, value[1:])) > 5 and not compiled(_WORDS).fullmatch(value)


def fits_literal(value: str, name: re.Match[str]) -> bool:
    """Whether a whole string is a secret, given the match of `NAME` that it belongs to."""
    if is_placeholder(value) or compiled(_CONSTANT).fullmatch(value):
        return False
    if name["password"]:
        is_message = compiled(_MESSAGE).match(value)
        return len(value) >= 4 and value == value.strip() and not is_message
    if " " in value or is_place(value):
        return False
    # People make up a secret from words, but a token is issued by a program.
    is_label = name["name"].lower() == "token" and compiled(_WORDS).fullmatch(value)
    return looks_random(value, 8) or (len(value) >= 20 and not is_label)


def fits_assignment(value: str, found: re.Match[str]) -> bool:
    """Whether the value in a match of `ASSIGNMENT` is a secret."""
    name, is_password = found["name"], bool(found["password"])
    is_any_key = name.upper() == "KEY"  # SORT_KEY is no secret
    if found["quoted"]:
        if found["quote"] == "`" or is_any_key:  # more often code than a secret
            return " " not in value and looks_random(value, 8) and not is_code(value)
        return fits_literal(value, found)
    if found["call"]:
        return False
    if is_any_key:
        return len(value) >= 16 and any(map(str.isdigit, value)) and not is_code(value)
    shortest = 4 if is_password else 8
    tight = found["sign"] == "=" and len(value) >= shortest
    in_yaml = found["sign"] == ": " and is_password and len(value) >= 8
    is_argument = found.string.startswith((",", ")"), found.end())
    if (tight or in_yaml) and name.isupper() and not (is_argument and is_code(value)):
        return not (is_placeholder(value) or is_place(value))  # an environment variable's value
    if tight and is_password and not (is_argument and _in_call(found)):
        return not is_code(value)
    return looks_random(value, max(shortest, 6)) and not is_code(value)


def _in_call(found: re.Match[str]) -> bool:
    """Whether the assignment is a keyword argument: after a bracket, or on a line of its own."""
    line = found.string[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]
    return bool(compiled(r"\w\(|^\s+\w*$").search(line))


def fits_flag(found: re.Match[str]) -> bool:
    """Whether the argument of a flag that takes a password is one."""
    value, text = found[1], found.string
    if len(value) < 4 or is_placeholder(value) or is_place(value):
        return False
    if value.lower() in _FLAG_WORDS.split() or compiled(f"{_PORTS}|{_CONSTANT}").fullmatch(value):
        return False
    if not (value.isalpha() and text[found.start(1) - 1] == " "):
        return True
    # A plain word may be part of a sentence, as in "sshpass -p leaks the password".
    follows_flag = compiled(r" -[^\n,]*\Z").search(text, max(0, found.start() - 80), found.start())
    in_sentence = not follows_flag and compiled(_NEXT_WORD).match(text, found.end())
    return not in_sentence or looks_random(value, 8)
