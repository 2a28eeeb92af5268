"""The app where researchers reach it: under a prefix of a TLS proxy, and through a tunnel."""

import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from coherence import Workbench
from coherence.admin import access
from tests.browser.app import Server, click, free_port, new_page, settle
from tests.sample import DEMO_DIALOGUES, make_set, sheet_at

PREFIX = "/user/ada/proxy/8501"
_NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  keepalive_timeout 0;  # So that no request works only on a connection that is open already.
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .; ssl_certificate cert.pem; ssl_certificate_key key.pem;
  server {{
    listen 127.0.0.1:{port} {tls};
    location {location} {{
      proxy_pass {target};
      proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $http_connection;
      {headers}
    }}
    {elsewhere}
  }}
}}
"""
_HOST = "proxy_set_header Host $http_host;"
_FORWARDED = "proxy_set_header X-Forwarded-For $remote_addr;"
# What another person's server on the same host would be sent.
_NEIGHBOUR = 'location / { return 404 "cookies: $http_cookie"; }'


@contextmanager
def nginx(folder, port, **parts):
    if not _NGINX:
        pytest.skip("nginx is not on PATH")
    folder.mkdir()
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_CONFIGURATION.format(port=port, **parts))
    with subprocess.Popen([_NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while True:
                assert process.poll() is None
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


@pytest.fixture
def page(browser):
    opened = new_page(browser, ignore_https_errors=True)
    with closing(opened.context):
        yield opened


def judge_one(page):
    page.locator(".reply").wait_for()
    page.keyboard.press("2")
    expect(page.locator(".last")).not_to_be_empty()
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def downloaded(page, label):
    with page.expect_download() as saved:
        page.get_by_role("button", name=label).click()
    return saved.value


def test_under_a_prefix_of_a_tls_proxy_people_sign_in_judge_and_download(workspace, page, tmp_path):
    curated, port = make_set(workspace, rule="three-raters"), free_port()
    Workbench().run("reconstruct", "talks", "random", limit=3)
    host = f"https://localhost:{port}"
    public, asked = host + PREFIX, []
    page.on("request", lambda request: asked.append(request.url))
    with Server(workspace.folder, COHERENCE_PUBLIC_URL=public) as server:
        where = {"tls": "ssl", "elsewhere": _NEIGHBOUR}
        # As JupyterHub's proxy does, this one takes the prefix off and passes the host on.
        stripping = {"location": f"{PREFIX}/", "target": f"{server.url}/"}
        with nginx(tmp_path / "a", port, headers=_HOST + _FORWARDED, **stripping, **where):
            assert f"{public}/join?token=" in server.log.read_text()
            page.goto(f"{public}/reconstruct?tab=examples")
            page.get_by_label("Paste the link").fill(server.owner_link)
            page.get_by_role("button", name="Sign in").click()
            page.locator(".ex-row a").first.click()
            expect(page.locator(".board")).to_contain_text("random")
            assert page.url.startswith(f"{public}/reconstruct?")
            (cookie,) = (c for c in page.context.cookies() if c["name"].startswith("coherence-"))
            assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
            assert "coherence-" not in page.request.get(f"{host}/user/bob/").text()

            page.get_by_role("link", name="Data").click()
            saved = downloaded(page, "JSON Lines")
            assert saved.path().read_text().count("\n") == workspace.datasets.get("talks").size
            page.get_by_role("radio", name="Import a file").click()
            page.locator("input[type=file]").set_input_files(DEMO_DIALOGUES)
            expect(page.get_by_role("button", name="Import and curate")).to_be_visible()

            page.get_by_role("link", name="Workspace").click()
            page.get_by_role("textbox", name="Name").fill("guest")
            click(page, "Invite")
            link = page.locator("code", has_text="/join").inner_text()
            page.get_by_role("button", name="Sign out").click()
            expect(page.locator("h1")).to_have_text("Sign in to Coherence")
            assert page.request.get(saved.url).status == 401
            page.goto(link)
            judge_one(page)
            assert page.request.get(saved.url).status == 403

        # This one keeps the prefix, and names the server's own address as the host.
        keeping = {"location": PREFIX, "target": server.url}
        with nginx(tmp_path / "b", port, headers=_FORWARDED, **keeping, **where):
            assert page.request.get(saved.url).status == 403
            viewer = access.invite(workspace, "reader", "viewer")[1]
            page.request.get(access.link(public, viewer))
            page.goto(public)
            page.get_by_role("link", name="Data").first.click()
            assert downloaded(page, "JSON Lines").path().read_text() == saved.path().read_text()
            page.goto(link)
            judge_one(page)
            elsewhere = {"Origin": "https://127.0.0.1"}
            assert page.request.post(f"{public}/sign-out", headers=elsewhere).status == 403

    entries = [entry for k in range(4) for entry in sheet_at(workspace, curated, k).judgements]
    assert [entry.rater for entry in entries] == ["guest", "guest"]
    assert [url for url in asked if not url.startswith((public, "blob:", "data:"))] == []
    assert "Traceback" not in server.log.read_text()


def test_through_a_tunnel_the_owner_tries_an_invitation_goes_back_and_signs_out(
    workspace, page, tmp_path
):
    curated, port = make_set(workspace, rule="three-raters"), free_port()
    near, account = f"http://localhost:{port}", page.locator(".co-account")
    for _ in range(2):  # As an earlier version did at each start.
        older = access.invite(workspace, "owner", "owner")[1]
    with Server(workspace.folder, SSH_CONNECTION="set by sshd") as server:
        assert f"ssh -N -L {server.port}:127.0.0.1:{server.port} " in server.log.read_text()
        # Like a tunnel, it adds no header, and leaves the host as the browser named it.
        passing = {"location": "/", "target": server.url, "tls": "", "elsewhere": ""}
        with nginx(tmp_path / "tunnel", port, headers=_HOST, **passing):
            page.goto(f"{near}/workspace")
            page.get_by_label("Paste the link").fill(server.owner_link)
            page.get_by_role("button", name="Sign in").click()
            expect(account).to_contain_text("Signed in as owner")
            settle(page)
            expect(page.get_by_text("owner · you")).to_have_count(1)
            expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
            click(page, "End 2 older links")
            expect(page.get_by_role("button", name="older links")).to_have_count(0)
            assert access.holder_of(workspace, older) is None

            page.get_by_role("textbox", name="Name").fill("<b>Ada</b>")
            click(page, "Invite")
            link = page.locator("code", has_text="/join").inner_text()
            assert link.startswith(f"{near}/join?")
            page.goto(link)
            expect(account).to_contain_text("Signed in as <b>Ada</b>, a rater")
            judge_one(page)
            page.get_by_role("button", name="Back to owner").click()
            expect(account).to_contain_text("Signed in as owner")

            page.request.get(f"{near}/sign-out")  # As a link on another site would.
            assert page.request.get(near).status == 200
            page.get_by_role("button", name="Sign out").click()
            expect(page.locator("h1")).to_have_text("Sign in to Coherence")
    assert [entry.rater for entry in sheet_at(workspace, curated).judgements] == ["<b>Ada</b>"]


def test_an_address_that_is_not_whole_is_refused_before_the_server_starts(cli):
    for url in ("hub.example.org/user/ada", "https://", "https://hub.example.org/?a=b"):
        assert "Give it whole" in cli("serve", "--public-url", url, fails=2)
