"""What secrets look like, as regular expressions. A pattern's first group is the secret.

A table's keys are plain strings that every match holds, so a pattern is compiled only for a text
that could match it. Every pattern must run in linear time: none may rescan a long run of
characters from each position in it.
"""

import re
from functools import cache


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.DOTALL)


# Tokens with a prefix: the prefixes, and what follows them.
_TOKEN_KINDS = {
    "sk-": r"(?=[a-z_-]{0,24}[A-Z0-9])[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter
    "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_": r"[A-Za-z0-9]{16,}",  # Stripe
    "ghp_ gho_ ghu_ ghs_ ghr_": r"[A-Za-z0-9]{20,}",  # GitHub
    "github_pat_": r"\w{20,}",
    "glpat- glrt- gldt- glptt- glcbt- gloas- glagent-": r"[\w-]{20,}(?:\.\w\w\.\w+)?",  # GitLab
    "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": r"\d[\w-]{10,}",  # Slack
    "AKIA ASIA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    "LTAI": r"[A-Za-z0-9]{20}(?![A-Za-z0-9])",  # Alibaba Cloud
    "AIza": r"[\w-]{30,}",  # Google
    "ya29. GOCSPX- dckr_pat_ hvs. hvb.": r"[\w-]{20,}",  # Google, Docker, Vault
    # Hugging Face, Groq, Replicate, xAI, Perplexity
    "hf_ gsk_ r8_ xai- pplx-": r"[A-Za-z0-9]{30,}",
    # npm, RubyGems, Artifactory, Linear, Notion, Sentry, Pulumi, Doppler
    "npm_ rubygems_ AKCp lin_api_ ntn_ sntryu_ pul- dp.pt.": r"[A-Za-z0-9]{30,}",
    # DigitalOcean, Shopify
    "dop_v1_ doo_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_": r"[A-Za-z0-9]{30,}",
    # PyPI, Heroku, PlanetScale, Postman, Grafana, Brevo, Fly.io, OpenShift
    "pypi-Ag HRKU- pscale_tkn_ pscale_pw_ PMAK- glsa_ xkeysib- fo1_ sha256~": r"[\w-]{30,}",
    # Bedrock, 1Password, Sentry, Grafana, Fly.io, Atlassian
    "ABSK bedrock-api-key- ops_eyJ sntrys_ glc_eyJ fm2_ ATATT3": r"[\w+/=-]{60,}",
    "dapi SK": r"[0-9a-f]{32}(?![A-Za-z0-9])",  # Databricks, Twilio
    "sqa_ sqp_ squ_": r"[0-9a-f]{40}",  # SonarQube
    "SG.": r"[\w-]{16,32}\.[\w-]{16,}",  # SendGrid
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{40,}",
}
# A word's start, which may also follow an escape such as \n, %3D or a terminal's [32m.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[][mK]))"
# The key is sought in the text's long words, with its case.
TOKENS = {
    prefix: f"{_START}({prefix.replace('.', '[.]')}{rest})"
    for prefixes, rest in _TOKEN_KINDS.items()
    for prefix in prefixes.split()
} | {
    "eyJ": r"(?:(?<![\w-])|(?<=\\[nrt]))"  # JWT
    r"(eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*[^\W_][\w-]*)+)",
    ".atlasv1.": rf"{_START}([A-Za-z0-9]{{14}}\.atlasv1\.[\w=-]{{60,}})",  # Terraform Cloud
    "Q~": rf"{_START}([\w~.-]{{3}}\dQ~[\w~.-]{{31,}})",  # Microsoft Entra
}

_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[nr])+"
# In a shell variable only a space ends the value.
_SHELL_VALUE = r"(?![\"'`$<])([\w!#%*+-]{1,64}[(;,\[{][^\s\"'`]{3,200})"
_SQL_STRING = r"[EN]?\\?'(?![\s,;)])((?:[^'\n]|''){0,200}?[^'\n\\])\\?'(?!')"
_SQL_USER = r"(?i:(?:create|alter)\s+user\s[^;]{1,120}?|@'[^'\s]{1,64}'\s+)"
_IDENTIFIED_BY = r"(?i:identified\s+(?:with\s+\S{1,40}\s+)?by\s+(?:password\s+)?)"
# Within a connection string even a plain word is a password. ODBC puts braces around odd ones.
_IN_BRACES = r"(?<=\{)(?=[\w.]*[;@!#%^&*= ])[^{}\n]{1,200}(?=\})"
_CONNECTION = (
    rf"=[^;=\n]{{0,200}}; ?(?i:password|pwd)=\{{?({_IN_BRACES}"
    r"|(?![{ ])(?<!\{)(?:[^\n;\"'`=]{1,100}(?=;)|[^\s;\"'`]*[^\s;\"'`\\.,)]))",
    rf"\b(?i:password|pwd)=\{{?({_IN_BRACES}|(?![{{ ])(?<!\{{)[^\n;\"'`=]{{1,100}}={{0,2}})"
    r"\}?;[A-Za-z][A-Za-z ]{1,30}=",
    r"[?&](?i:password|pwd)=([^\s&\"'`]*[^\s&\"'`\\.,)])",
)
# The key is sought in the lower-cased text, here and in COMMANDS.
SHAPES = {
    "-----begin ": (
        rf"(-----BEGIN {_KEY_LABEL}(?:(?!-----).){{16,}}-----END {_KEY_LABEL})",
        # A key that was pasted without its end.
        rf"(-----BEGIN {_KEY_LABEL}(?:{_LINE_BREAK}(?:Proc-Type|DEK-Info): [\w,-]+)*"
        rf"(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{16,}})+)",
    ),
    ":aa": (r"(?<!\d)(\d{8,10}:AA[\w-]{33})(?![\w-])",),  # Telegram
    "hooks": (
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)"
        r"/([\w/-]{20,})",
    ),
    "webhook.office": (r"webhook\.office\.com/webhookb2/([\w/@-]{20,})",),
    "authorization": (
        r"(?i:authorization)[\\\"']{0,2} ?[:=] ?[\\\"']{0,2}(?i:bearer|basic|token) +"
        r"((?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{6,})",
    ),
    "bearer ": (r"\b(?i:bearer) +((?=[A-Za-z_.~+/-]*\d)[\w.~+/=-]{16,})",),
    "sig=": (r"[?&]sig=([\w%+/=-]{20,})",),
    "-signature=": (r"[?&]X-(?:Amz|Goog)-Signature=([\w%+/=-]{20,})",),
    "secret=": (rf"\b[A-Z_]{{0,40}}SECRET={_SHELL_VALUE}",),
    "password=": (
        rf"\b[A-Z_]{{0,40}}PASSWORD={_SHELL_VALUE}",
        r"\b(?:host|port|user|dbname|sslmode)=[^\s,=]{1,200} +password="  # libpq
        r"([^\s\"'`]*[^\s\"'`\\.,)])",
        *_CONNECTION,
    ),
    "pwd=": _CONNECTION,
    "@tcp(": (r"(?<![\w.-])[\w.-]{1,64}:([^\s\"'`]{1,100}?)@tcp\(",),  # Go's MySQL driver
    "jdbc:oracle:": (r"jdbc:oracle:\w{1,8}:\w{1,64}/([^\s@]{1,100})@",),
    "machine ": (r"\bmachine \S{1,100}\s+login \S{1,100}\s+password (\S+)",),  # .netrc
    " pass:": (r"-pass(?:in|out|word)? pass:([^\s\"'`]+)",),  # OpenSSL
    "identified ": (
        rf"(?:{_SQL_USER}|(?=IDENTIFIED)){_IDENTIFIED_BY}{_SQL_STRING}",
        # Oracle takes a password in double quotes or in none.
        rf"{_SQL_USER}{_IDENTIFIED_BY}(?:\\?\"|(?=\w)(?!(?i:password|random)\b))([^\s\"'`;\\]+)",
    ),
}
_SQL_PASSWORD = (
    r"(?:\bPASSWORD|(?i:\b(?:with|login|encrypted|superuser|createdb)\s+password))"
    rf"(?: FOR [^\s=]{{1,100}})?(?: ?= ?|\(| +){_SQL_STRING}",
)
SHAPES |= {f"password{after}": _SQL_PASSWORD for after in (" '", " \\'", "('", " for '", " = n'")}
# These run only on a text that also holds an @.
URLS = (
    r"://[^\s:/@]*:(?!\d+[?#])([^\s/\"]+)@",
    r"://[\w.-]*:(?!\d+/)([\w+=]{1,64}/[\w+=/]{0,64})@",  # base64, not escaped
    r"://((?=[A-Za-z_-]*\d)[\w-]{20,})(?::[\w-]*)?@",  # a token in place of the user
)

# A command runs to a pipe, a separator or the end of a sentence, unless that is quoted.
COMMAND = (
    r"(?:(?<![\w/.-])|(?<=bin/)|(?<=\\n))(?:{})(?:\.exe)?(?=[\"',]{{0,2}}[ \t])"
    r"(?:'[^'\n]*'|\"[^\"\n]*\"|(?! &&| \||; |(?<=\w)\. [A-Z])[^\n`])*"
)
_GAP = r"(?:[\"'],)?[ \t]+"  # also between the items of an argument list
_ARGUMENT = (
    r"(?:\\?[\"'])?((?<=')(?![\s,\]])[^'\n]{1,200}(?=')"
    r"|(?<=\")(?![\s,\]])[^\"\n]{0,200}[^\"\n\\](?=\\?\")"
    r"|(?!-)[^\s\"'`]*[^\s\"'`\\.,;:)])"
)
_BEFORE_FLAG = r"[ \t\"']"
FLAG_STARTS = (" -", "\t-", '"-', "'-")
_DASH_P = rf"{_BEFORE_FLAG}-p(?:=|{_GAP})?{_ARGUMENT}"
_DASH_CAPITAL_P = rf"{_BEFORE_FLAG}-P(?:{_GAP})?{_ARGUMENT}"
_JOINED_P = rf"{_BEFORE_FLAG}-p{_ARGUMENT}"  # after a space comes a database or a file
# The program, and the flag that takes its password.
COMMANDS = {
    "curl": (
        "(?:[\\w.-]{0,20}/)?curl",
        rf"{_BEFORE_FLAG}(?:-[A-Za-z]{{0,6}}[uU][ \t]*|--(?:proxy-)?user(?:=|[ \t]+))"
        r"[\"']?[\w.@-]{1,64}:([^\s\"']{4,})",
    ),
    "mysql": ("mysql[a-z]{0,8}", _JOINED_P),
    "mariadb": ("mariadb(?:-[a-z]{1,8})?", _JOINED_P),
    "7z": ("7z[az]?", _JOINED_P),
    "login": (rf"(?:docker|podman|buildah|skopeo|registry|oc|az|acr|cf){_GAP}[\"']?login", _DASH_P),
    "mongo": ("mongo(?:sh|dump|restore|import|export)?", _DASH_P),
    # A later -p is the port of the ssh that it runs.
    "sshpass": ("sshpass", rf"sshpass(?: -v)?[\"',]{{0,2}} ?{_DASH_P}"),
    "-cli": ("(?:redis|valkey)-cli", rf"{_BEFORE_FLAG}-a{_GAP}{_ARGUMENT}"),
    "ldap": ("ldap[a-z]{3,6}", rf"{_BEFORE_FLAG}-w{_GAP}{_ARGUMENT}"),
    "sqlcmd": ("sqlcmd", _DASH_CAPITAL_P),
    "mosquitto_": ("mosquitto_[ps]ub", _DASH_CAPITAL_P),
    "zip ": ("(?:un)?zip", _DASH_CAPITAL_P),
}
PASSWORD_FLAG = (
    r"(?<![\w-])(?:--(?!no-|ask-|prompt-|skip-|reset-|show-)(?:[a-z]{1,20}-){0,3}pass(?:word|wd|phrase)"
    rf"|--(?:require)?pass|-(?:src|dest)?(?:store|key)pass|-[Pp]assword)(?:=|{_GAP}){_ARGUMENT}"
)
PASSWORD_FLAG_KEYS = ("-pass", "repass", "keypass")

# Names that are given to secrets. Ordinary code has them too, so the value must look secret.
NAME = (
    r"(?i:(?P<name>(?P<password>pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd))|secret(?:_key_base)?"
    r"|token|(?:api|access|account|auth|encryption|master|private|secret|signing)[_ -]?key"
    r"|(?-i:(?<=[A-Z]_)(?<!CACHE_)(?<!PUBLIC_)(?<!IDEMPOTENCY_)KEY)))"
)
NAME_KEYS = ("pass", "pwd", "secret", "token", "key")
# A small pattern for the lower-cased text, which spares most texts the large one after it.
NAME_AND_SIGN = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)[\\\"'`*]{0,2}[ \t]{0,20}[:=]"
)
ASSIGNMENT = (
    NAME + r"(?:\\?[\"'`]|\*\*)?"
    r"(?P<sign>[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))(?:\*\*(?= ))?[ \t]{0,20}"
    r"(?:\r?\n[ \t]{1,40}(?=[\"']))?)"  # formatters move a long string to the next line
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>(?![),;])(?:(?!\\?(?P=quote))[^\n]){1,4096})\\?(?P=quote)"
    r"|[\"']?(?P<bare>(?:[^\s\"'`,;&()\[\]{}<>\\]|&(?!\w+=))+)(?P<call>[(\[{<])?)"
)
NAMED_FLAG = rf"--(?:[a-z]+-)?{NAME} +[\"']?(?P<value>[^\s\"'`]+)"
_NAME_ATTRIBUTE = rf"\b(?i:name|key)=\\?[\"'][\w.:-]{{0,80}}?{NAME}\\?[\"']"
_CONTENT = (
    r">\s{0,40}(?:<!\[CDATA\[)?(?P<value>[^\s<][^<\n]{0,4096}?)(?:\]\]>)?(?:\r?\n\s{0,40})?</"
)
# A name and its value that stand apart, in XML or in a list of settings.
NAMED_VALUES = {
    "</": (
        rf"<[\w.:-]{{0,80}}?{NAME}(?: [^<>]{{0,300}})?{_CONTENT}",
        rf"{_NAME_ATTRIBUTE}{_CONTENT}",
        rf"{NAME}</(?:name|key)>\s{{0,40}}<(?:value|string){_CONTENT}",
    ),
    "value=": (rf"{_NAME_ATTRIBUTE}\s+(?i:value)=\\?[\"'](?P<value>[^\"'\n]*[^\"'\n\\])",),
    "value: ": (rf"\bname: [\w.-]{{0,80}}?{NAME}\s+value: [\"']?(?P<value>[^\s\"']+)",),
}

# Terminal escapes and line continuations, which can stand inside a secret or after its name.
# Each alternative starts with a literal character, which lets `re` skip ordinary text quickly.
_ESCAPE = r"(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)"
BARE_COLOUR = r"\[[0-9;]{1,40}m"  # its escape character was lost in pasting
INTERRUPTION = (
    rf"\x1b{_ESCAPE}|\u241b{_ESCAPE}|\ufffd{_ESCAPE}|\^\[{_ESCAPE}|\x9b[0-9;:?]{{0,40}}[A-Za-z]"
    rf"|\\\\?(?:x1[bB]|u001[bB]|033|e){_ESCAPE}"  # the escape character, spelled out
    rf"|{BARE_COLOUR}"
    r"|\\[ \t]{0,8}\r?\n|\^(?<= \^)\r?\n|`(?<= `)\r?\n"  # sh, cmd and PowerShell
)
INTERRUPTION_KEYS = ("\x1b", "\u241b", "\ufffd", "^", "\x9b", "\\", " `\n", " `\r")
