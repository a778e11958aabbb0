"""A small repository with what its team learned over several sessions, and code that moved on.

`python -m tests.exporting.uploader FILE.png` draws the README's picture from it.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from seqthink import Journal
from seqthink.write.calls import Call
from tests.repo.repositories import commit, git, write

PERSON = Call("note", person={"role": "person", "name": "Reviewer"})

RETRY = """import random
import time

RETRIED = {408, 429, 502, 503, 504}


def send_with_retries(send, chunk, attempts=6):
    for attempt in range(attempts):
        reply = send(chunk)
        if reply.status not in RETRIED:
            return reply
        time.sleep(random.uniform(0, min(30, 2**attempt)))
    raise UploadFailed(chunk.offset)
"""
FILES = {
    "src/upload/retry.py": RETRY,
    "src/upload/chunks.py": """CHUNK_BYTES = 8 << 20


def chunks_of(file):
    offset = 0
    while data := file.read(CHUNK_BYTES):
        yield Chunk(offset, data, crc32c(data))
        offset += len(data)
""",
    "src/upload/manifest.py": """def write_manifest(path, chunks):
    scratch = path.with_suffix(".part")
    scratch.write_text(json.dumps([chunk.offset for chunk in chunks]))
    os.replace(scratch, path)
""",
    "src/api/routes.py": """@app.put("/v1/uploads/{upload_id}")
def put_chunk(upload_id, request):
    offset = int(request.headers["Upload-Offset"])
    return store.append(upload_id, offset, request.stream())
""",
    "src/api/auth.py": """def upload_url(user, upload_id):
    return signer.sign(f"/v1/uploads/{upload_id}", user, expires=hours(12))
""",
    "src/storage/bucket.py": """def complete(upload):
    parts = sorted(upload.parts, key=lambda part: part.offset)
    return bucket.complete_multipart(upload.key, parts)
""",
    "src/storage/cleanup.py": """def abandoned_uploads(now):
    return uploads.where(finished=False, touched_before=now - days(7))
""",
    "deploy/proxy.conf": "proxy_request_buffering off;\nclient_max_body_size 16m;\n",
}


def record(journal, root):
    """Returns the references of the steps that tests name."""
    for path, text in FILES.items():
        write(root, path, text)
    commit(root)
    git(root, "remote", "add", "origin", "git@github.com:example/uploader.git")
    named = SimpleNamespace()
    session = None

    def add(kind, text, *sources, **fields):
        receipt = journal.add_step(session, text, kind=kind, sources=sources, **fields)
        return f"{session}:{receipt.steps[0].id}"

    def rule_out(idea, reason, source):
        tried = add("hypothesis", idea, source)
        add("evidence", reason, refutes=tried)
        return tried

    def finish(outcome):
        journal.finalize_session(session, {"outcome": outcome})

    session = journal.create_session("Why do uploads over 2 GB fail?")
    rule = "Never change the `/v1` wire format: cameras in the field cannot be updated."
    named.rule = add("constraint", rule, pinned=True, call=PERSON)
    add("constraint", "`Upload-Offset` is a 64-bit number.", "src/api/routes.py:3")
    add("decision", "Send 8 MiB chunks. Larger ones time out on 3G.", "src/upload/chunks.py:1")
    named.dead_end = rule_out(
        "Compress each chunk before sending it.",
        "Video shrinks by under 1%, and a camera's upload takes 40% longer.",
        "src/upload/chunks.py:4-8",
    )
    named.first = add("decision", "Retry a chunk three times at once.", "src/upload/retry.py:7-13")
    add("decision", "The proxy must not buffer: its disk filled up.", "deploy/proxy.conf:1")
    finish("Fixed: the offset overflowed at 2 GB. Failed chunks are retried at once.")

    session = journal.create_session("Uploads fail in bursts after a deploy")
    named.ground = add("evidence", "After a restart, 9,000 cameras retried within the same second.")
    text = "Wait five seconds between retries."
    named.second = add("decision", text, "src/upload/retry.py:12", supersedes=named.first)
    rule_out(
        "Retry a 500 as well.",
        "The bucket may have stored the chunk by then, and 3 of 200 files got it twice.",
        "src/upload/retry.py:4",
    )
    finish("Retries wait five seconds.")

    session = journal.create_session("The bursts came back, five seconds later")
    burst = add("evidence", "With jitter, the peak fell from 8,700 to 310 requests a second.")
    named.current = add(
        "decision",
        "Back off exponentially with full jitter, for at most 30 seconds.",
        "src/upload/retry.py:7-13",
        supersedes=named.second,
        based_on=[named.ground, burst],
    )
    finish("Retries back off with jitter. The peak is a 28th of what it was.")

    session = journal.create_session("Resume an upload after a power cut")
    add("constraint", "Replace the manifest, never edit it.", "src/upload/manifest.py:1-4")
    named.assumption = add("assumption", "No camera is offline for more than a week.")
    text = "Delete unfinished uploads after seven days."
    named.unfounded = add("decision", text, "src/storage/cleanup.py:2", based_on=named.assumption)
    named.contested = add("decision", "Upload links last 12 hours.", "src/api/auth.py:2")
    add("decision", "Sort the parts by offset, not by arrival.", "src/storage/bucket.py:2")
    add("constraint", "Only this folder may talk to the bucket.", "src/storage/", call=PERSON)
    rule_out(
        "Ask the bucket which parts it has.",
        "Its list lags by up to a minute, so finished parts were sent again.",
        "src/storage/bucket.py:1-3",
    )
    add("decision", "Tests use a real bucket in a container, not a mock.")
    finish("An upload resumes from its manifest.")

    session = journal.create_session("Footage from ships goes missing")
    add("evidence", "Ships are offline for up to 40 days.", refutes=named.assumption)
    finish("The cleanup deletes their uploads.")

    write(root, "src/upload/retry.py", RETRY.replace("min(30, 2**attempt)", "2**attempt"))
    git(root, "commit", "-am", "Let slow links wait longer")
    return named


def draw(target):
    from playwright.sync_api import sync_playwright

    from seqthink import project_page

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        root, path = Path(scratch, "uploader"), Path(scratch, "page.html")
        root.mkdir()
        with Journal(Path(scratch, "store"), project=root) as journal:
            named = record(journal, root)
            path.write_text(project_page(journal, private=True), encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.goto(f"{path.as_uri()}#step={named.current}")
        page.eval_on_selector("#reading", "node => node.scrollTop = 0")
        page.screenshot(path=target)


if __name__ == "__main__":
    draw(sys.argv[1])
