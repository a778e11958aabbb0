"""Seeded text for notes, with what trips up excerpts and encoders."""

_WORDS = [
    *("cache", "key", "locale", "proxy", "offset", "upload", "retry", "index", "lock", "the", "a"),
    *(
        "Überlauf",
        "naïve",
        "缓存",
        "失败。",
        "🙂",
        "e.g.",
        "3.5",
        "src/a.py:10",
        '"quoted"',
        "a\\b",
    ),
    *("fails.", "Why?", "No!", "so;", "(see", "above)", "\n", "\t", "\u2028", "<b>", " "),
]


def text(random, most_words=150):
    count = min(random.choice([1, 4, 12, 12, 30, 150]), most_words)
    words = [random.choice(_WORDS[:9]), *random.choices(_WORDS, k=count)]
    return random.choice(["", "", "", " "]) + " ".join(words)


def sometimes(random, chance, **arguments):
    """Each of the arguments, with that chance."""
    return {name: value for name, value in arguments.items() if random.random() < chance}
