import concurrent.futures
import csv
import http.cookiejar
import io
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from presca_jax.concepts import Question
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching.participants import read_participants
from tests.runs.test_records import answer
from tests.support.teachers import ReadsPixels
from tests.web.test_teaching_page import TEACH, await_screen

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{outer} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /stripped/ {{ proxy_pass http://127.0.0.1:{inner}/; }}
    location /kept/ {{ proxy_pass http://127.0.0.1:{inner}; proxy_set_header Host $http_host; }}
  }}
}}
"""


@pytest.fixture
def proxy(tmp_path):
    """nginx with HTTPS. Gives its address, the port behind it, and a context that trusts it."""
    if not (nginx := shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no nginx: install nginx-light")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        outer, inner = a.getsockname()[1], b.getsockname()[1]
    (folder := tmp_path / "nginx").mkdir()
    (folder / "nginx.conf").write_text(NGINX.format(outer=outer, inner=inner))
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=x"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*certify.split(), *names], cwd=folder, check=True, capture_output=True)
    process = subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    while not (folder / "nginx.pid").exists():
        assert process.poll() is None
        time.sleep(0.05)
    trust = ssl.create_default_context(cafile=folder / "cert.pem")
    yield f"https://127.0.0.1:{outer}", inner, trust
    process.kill()
    process.wait()


class Visitor:
    def __init__(self, link, trust):
        self.base = link.partition("?")[0]
        self.origin = "https://" + urllib.parse.urlsplit(link).netloc
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=trust),
            urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
        )
        self.opener.open(link).close()

    def get(self, path, **fields):
        query = urllib.parse.urlencode({"q": json.dumps(fields)})
        with self.opener.open(f"{self.base}{path}?{query}") as response:
            return response.read()

    def post(self, path, origin=None, **fields):
        headers = {"Origin": origin or self.origin}
        request = urllib.request.Request(self.base + path, json.dumps(fields).encode(), headers)
        with self.opener.open(request) as response:
            return json.load(response)


def take_part(visitor):
    """A simulated participant. Returns the answers that the server said it had taken."""
    given, screen = [], {"stage": "", "version": ""}
    while screen["stage"] != "finished":
        screen = json.loads(visitor.get("api/screen", version=screen["version"]))
        stage, ticket = screen["stage"], screen.get("ticket")
        assert stage != "error", screen
        if stage == "choose":
            read = visitor.post("api/interpret", say="Stay out of storage.")
            assert visitor.post("api/choose", prefer=read["prefer"], said=read["said"])
        elif stage == "label":
            frame = np.asarray(
                Image.open(io.BytesIO(visitor.get("api/image", image=screen["image"])))
            )
            answer = bool(ReadsPixels().label(Question(screen["concept"], frame, 0, 0)))
            assert visitor.post("api/label", ticket=ticket, answer=answer)
            given.append((screen["image"], "yes" if answer else "no"))
        elif stage in ("review", "result"):
            assert visitor.post("api/train" if stage == "review" else "api/finish", ticket=ticket)
    return given


@pytest.mark.slow
def test_twenty_participants_finish_at_once_through_nginx(proxy, start, page, audit, tmp_path):
    outside, port, trust = proxy
    rows = [f"../=P{n};{'short' if n % 2 else 'long'};{4 if n % 2 else 6}" for n in range(21)]
    (tmp_path / "people.csv").write_text(
        "\n".join(["Participant;condition;frugal.max_questions", *rows])
    )
    flags = (f"--participants={tmp_path}/people.csv", f"--workdir={tmp_path}/study", "--maps=2")
    flags += ("--set=exploration.steps=40000", f"--port={port}", f"--public_url={outside}/stripped")
    server = start(*TEACH, *flags)
    assert server.link.startswith(f"{outside}/stripped/?token=")
    while "links.csv" not in server.process.stdout.readline():
        assert server.process.poll() is None
    *people, last = csv.DictReader(io.StringIO((tmp_path / "study/links.csv").read_text()))
    with concurrent.futures.ThreadPoolExecutor(len(people)) as pool:
        given = list(pool.map(lambda each: take_part(Visitor(each["link"], trust)), people))

    export = Visitor(server.link, trust).get("answers.csv").decode()
    table = list(csv.DictReader(io.StringIO(export)))
    for person, answers in zip(people, given, strict=True):
        own = [row for row in table if row["participant"] == person["participant"]]
        assert answers and [(row["image"], row["answer"]) for row in own] == answers
        assert {row["condition"] for row in own} == {person["condition"]}
        assert len(own) <= {"short": 4, "long": 6}[person["condition"]]

    token, visitor = people[0]["link"].partition("?")[2], Visitor(people[0]["link"], trust)
    for refused in (
        lambda: Visitor(f"{outside}/stripped/?{token}", trust),
        lambda: Visitor(f"{last['link'].partition('?')[0]}?{token}", trust),
        lambda: visitor.post("api/undo", origin="https://stranger.example", number=0),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            refused()
    page.goto(last["link"])
    await_screen(page)
    page.get_by_label("Say it in your own words").fill("keep out of storage")
    page.keyboard.press("Enter")
    expect(page.locator("#reading")).to_contain_text("Never let")
    page.goto(server.link)
    expect(page.get_by_role("cell", name="finished")).to_have_count(20)
    audit("study")


def test_a_proxy_may_leave_its_prefix_on(proxy, start, tmp_path):
    outside, port, trust = proxy
    flags = (f"--port={port}", f"--public_url={outside}/kept/", f"--workdir={tmp_path}/run")
    visitor = Visitor(start(*TEACH, "--maps=2", *flags).link, trust)
    assert b"showPreferenceForm" in visitor.get("static/teach.js")
    assert visitor.post("api/interpret", say="no planks")["prefer"] == "avoid has_plank"


@pytest.mark.parametrize(
    "text",
    [
        "participant,condition,method\nAna,A,paper\nBo,B,\n",
        "My study\r\n\r\nMethod ; Participant;CONDITION\r\npaper;Ana;A\r\n;;\r\n;Bo;B",
        "participant\tcondition\tmethod\nAna\tA\tpaper\nBo\tB\nTotal:\t2\n",
    ],
)
def test_a_list_of_participants_as_people_save_it(tmp_path, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-16")
    assert read_participants(str(tmp_path / "p.csv")) == [
        ("Ana", "A", {"method": "paper"}),
        ("Bo", "B", {}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\nAna", "no column participant"),
        ('participant,condition\n"Ana,A\n"Bo,B\n', "quote that is not closed"),
        ("participant,Method,method\nAna,paper,frugal", "more than one column"),
        ("participant\nAna\nAna", "more than once"),
        ("participant,condition\n,A", "no participant"),
        ("participant\n", "1 to 500"),
    ],
)
def test_a_bad_list_names_its_fault(tmp_path, text, cause):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(PrescaError, match=cause):
        read_participants(str(tmp_path / "p.csv"))


def test_a_study_that_is_terminated_exports_all_but_a_bad_line(start, tmp_path):
    server = start(*TEACH, "--participants=2", f"--workdir={tmp_path}")
    assert "links.csv" in server.process.stdout.readline()
    first, second = sorted((tmp_path / "participants").iterdir())
    answer(first, "a")
    with (first / "answers.jsonl").open("a") as log:
        log.write("{bad\n")
    answer(second, "b")
    server.process.terminate()
    server.process.communicate(timeout=60)
    assert server.process.returncode == -signal.SIGTERM
    table = csv.DictReader(io.StringIO((tmp_path / "answers.csv").read_text()))
    assert [(row["participant"], row["image"]) for row in table] == [("P01", "a"), ("P02", "b")]
