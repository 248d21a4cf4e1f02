"""`detector pull`, `-model` and the choice of the built-in model: test_pull.py PROGRAM

The program is copied into a tree of its own, whose list of published models names only a server on loopback.
"""

import contextlib
import fcntl
import hashlib
import os
import pty
import resource
import runpy
import shutil
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
SPOT_MODEL = str(Path(__file__).resolve().parents[1] / "project/spot_model.py")
ONNX_SPOT = str(Path(SPOT_MODEL).with_name("onnx_spot.py"))
FOUND = "spot: 88%"
TOKEN = "hf_madeUpForThisTest"


class Handler(BaseHTTPRequestHandler):
    """Answers each request with the next step of the server's script."""

    def do_GET(self):
        self.server.requests.append((self.headers["Host"].split(":")[0], self.headers["Range"]))
        self.server.questions.append((self.command, self.path, self.headers["Authorization"]))
        self.server.script.pop(0)(self)

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, body, length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body) if length is None else length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def serve(body, stop=None, resumes=True):
    def step(handler):
        start = int(handler.headers["Range"][6:-1]) if resumes and handler.headers["Range"] else 0
        if start >= len(body):
            return handler.answer(416, b"no such range")
        headers = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        return handler.answer(206 if start else 200, body[start:stop], len(body) - start, **headers)

    return step


def redirect(url):
    return lambda handler: handler.answer(302, b"moved", Location=url)


def announce(body, url):
    """As Hugging Face answers for a large file."""
    headers = {"Location": url, "X-Linked-Etag": f'"{hashlib.sha256(body).hexdigest()}"'}
    return lambda handler: handler.answer(302, b"moved", **headers)


def refuse(status, code=""):
    return lambda handler: handler.answer(status, b"no", **{"X-Error-Code": code})


def make_certificates():
    def openssl(words):
        subprocess.run(["openssl", *words.split()], check=True, capture_output=True)

    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for name in ("ca", "other-ca"):
        openssl(f"req -x509 {key} -keyout {name}.key -out {name}.pem -subj /CN={name} -days 2")
    Path("hosts").write_text("subjectAltName=DNS:localhost,IP:127.0.0.1\n")
    Path("wrong-host").write_text("subjectAltName=DNS:wrong.invalid\n")
    openssl(f"req {key} -keyout server.key -out server.csr -subj /CN=server")
    for name in ("hosts", "wrong-host"):
        openssl(f"x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile {name} -out {name}.pem")


class Workshop(unittest.TestCase):
    name = "spot"

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        os.chdir(folder.name)
        make_certificates()
        runpy.run_path(SPOT_MODEL)
        cls.weights = Path("spot.weights").read_bytes()
        cls.write_onnx = staticmethod(runpy.run_path(ONNX_SPOT)["write_model"])
        for name in ("bin", "share/detector/cfg", "share/detector/weights"):
            Path(name).mkdir(parents=True)
        shutil.copy(PROGRAM, "bin/detector")
        for name in ("cfg/spot.cfg", "cfg/spot.names", "weights/builtin.cfg", "weights/builtin.names"):
            shutil.copy("spot" + Path(name).suffix, "share/detector/" + name)
        halves = struct.pack("<8sIIQ24e", b"DETW16\r\n", 1, 0, 24, *struct.unpack("<24f", cls.weights[20:]))
        Path("share/detector/weights/builtin.weights16").write_bytes(halves)

    def setUp(self):
        shutil.rmtree("cache", ignore_errors=True)
        self.file = Path("cache/models/spot.weights")
        self.part = Path("cache/models/spot.weights.part")
        self.file.parent.mkdir(parents=True)
        self.environment = {"DETECTOR_CACHE_DIR": "cache", "CURL_CA_BUNDLE": "ca.pem"}  # And so no proxy.
        self.start_server("hosts.pem")

    def start_server(self, certificate):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, "server.key")
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.server.requests, self.server.questions, self.server.script = [], [], []
        self.server.handle_error = lambda *_: None  # A client that refuses the certificate hangs up.
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.port = self.server.server_address[1]
        line = f"spot cfg/spot.names {hashlib.sha1(self.weights).hexdigest()} https://127.0.0.1:{self.port}/spot\n"
        Path("share/detector/cfg/published.txt").write_text(line)
        self.address = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.environment["HF_ENDPOINT"] = self.address + "/"

    def run_program(self, words, status, *parts, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
        result = subprocess.run(["bin/detector", *words.split()], env=self.environment, text=True, **options)
        self.assertEqual(result.returncode, status, result.stdout)
        for part in parts:
            self.assertIn(part, result.stdout)
        self.assertNotIn(TOKEN, result.stdout)

    def pull(self, *script, failure=None, **options):
        self.server.script = list(script)
        self.run_program(f"pull {self.name}", 1 if failure else 0, failure or str(self.file), **options)
        self.assertEqual(self.server.script, [])
        if failure:
            self.assertFalse(self.file.exists())
        else:
            self.assertEqual(self.file.read_bytes(), self.weights)
            self.assertFalse(self.part.exists())


class Pull(Workshop):
    def test_a_model_is_pulled_once_through_another_host_and_then_detects(self):
        self.run_program("test -model spot spot.ppm", 1, "detector pull spot")
        self.pull(redirect(f"https://localhost:{self.port}/elsewhere"), serve(self.weights))
        self.pull()
        self.run_program("test -model SPOT spot.ppm", 0, FOUND)
        self.assertEqual(self.server.requests, [("127.0.0.1", None), ("localhost", None)])

    def test_an_onnx_model_is_pulled_by_its_sha256(self):
        self.weights, self.file = self.write_onnx("model.onnx").read_bytes(), self.file.with_suffix(".onnx")
        line = f"spot - {hashlib.sha256(self.weights).hexdigest()} {self.address}/model.onnx\n"
        Path("share/detector/cfg/published.txt").write_text(line)
        self.pull(serve(b"<html>"), failure="has the SHA-256")
        self.pull(serve(self.weights))
        self.run_program("test -model spot spot.ppm", 0, "spot: 8")

    def test_the_addresses_of_a_model_are_tried_in_turn(self):
        addresses = " ".join(f"{self.address}/{name}" for name in "abc")
        line = f"spot cfg/spot.names {hashlib.sha1(self.weights).hexdigest()} {addresses}\r\n"
        Path("share/detector/cfg/published.txt").write_text(line)
        self.pull(refuse(404), refuse(403), refuse(404), failure=f"error: {self.address}/c")
        for script, paths in [
            ([serve(self.weights)], "a"),
            ([refuse(404), serve(b"<html>"), serve(self.weights)], "abc"),
            ([serve(self.weights, 50), refuse(503), serve(self.weights)], "aab"),
        ]:
            self.server.questions.clear()
            self.pull(*script)
            self.assertEqual("".join(path[1:] for _, path, _ in self.server.questions), paths)
            self.file.unlink()
        self.assertEqual(self.server.requests[-1][1], "bytes=50-")

    def test_yolov3_is_first_sought_at_its_new_address(self):
        lines = (Path(SPOT_MODEL).parents[2] / "cfg/published.txt").read_text().splitlines()
        (addresses,) = (line.split()[3:] for line in lines if line.startswith("yolov3 "))
        self.assertEqual(addresses[0], "https://data.pjreddie.com/files/yolov3.weights")
        self.assertGreater(len(addresses), 1)

    def test_a_named_darknet_model_is_scored_on_other_classes_by_name(self):
        self.pull(serve(self.weights))
        Path("other").mkdir()
        shutil.copy("spot.ppm", "other")
        Path("other/spot.txt").write_text(f"1 {2.5 / 8} {5.5 / 8} {1 / 8} {1 / 8}\n")
        Path("other.names").write_text("cat\nspot\n")
        self.run_program("map -model spot other.names other", 0, "class_id = 1, name = spot, ap = 100.00%", "lacks cat")

    def test_a_broken_connection_is_resumed_at_once_and_by_the_next_run(self):
        self.pull(serve(self.weights, 30), serve(self.weights, 50), serve(self.weights, 50), failure="broke off")
        self.pull(redirect(f"https://localhost:{self.port}/elsewhere"), serve(self.weights))
        ranges = [header for _, header in self.server.requests]
        self.assertEqual(ranges, [None, "bytes=30-", "bytes=50-", "bytes=50-", "bytes=50-"])

    def test_whatever_an_earlier_run_left_the_result_is_right(self):
        whole = serve(self.weights)
        for why, path, left, script in [
            ("a server that cannot resume", self.part, self.weights[:30], [serve(self.weights, resumes=False), whole]),
            ("a damaged start", self.part, b"x" * 30, [whole, whole]),
            ("more than the whole file", self.part, b"x" * 500, [whole, whole]),
            ("killed just before the end", self.part, self.weights, []),
            ("a finished file that was damaged later", self.file, self.weights[:-1], [whole]),
        ]:
            with self.subTest(why):
                self.file.unlink(missing_ok=True)
                path.write_bytes(left)
                self.pull(*script)

    def test_a_failure_is_explained_and_leaves_nothing(self):
        for failure, script in [
            (hashlib.sha1(b"<html>").hexdigest() + " instead of", [serve(b"<html>")]),
            ("status 404", [lambda handler: handler.answer(404, b"not found")]),
            ("is not HTTPS", [redirect(f"http://127.0.0.1:{self.port}/plain")]),
            ("redirects", [redirect("/again")] * 11),
        ]:
            with self.subTest(failure):
                self.pull(*script, failure=failure)
                self.assertEqual(list(self.file.parent.iterdir()), [])

    def test_a_server_that_always_breaks_off_and_cannot_resume_is_given_up(self):
        self.pull(*[serve(self.weights, 30, resumes=False)] * 3, failure="broke off")

    def test_certificates_are_checked(self):
        for authority in ("other-ca.pem", ""):
            self.environment["CURL_CA_BUNDLE"] = authority
            self.pull(failure="certificate cannot be trusted")
        self.assertEqual(self.server.requests, [])
        self.environment["SSL_CERT_FILE"] = "ca.pem"
        self.pull(serve(self.weights))
        self.file.unlink()
        self.start_server("wrong-host.pem")
        self.pull(failure="certificate cannot be trusted")

    def test_a_full_disk_keeps_what_has_arrived(self):
        limit = (40, 40)
        self.pull(
            serve(self.weights),
            failure="cannot write",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        self.assertEqual(self.part.read_bytes(), self.weights[:40])

    def test_two_pulls_never_write_one_file(self):
        with self.part.open("w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.pull(failure="another process")

    def test_a_terminal_sees_progress(self):
        def slowly(handler):
            handler.answer(200, b"", len(self.weights))
            for start in (0, 58):
                time.sleep(0.3)
                handler.wfile.write(self.weights[start : start + 58])

        screen, terminal = pty.openpty()
        self.pull(slowly, stderr=terminal)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
        self.assertRegex(shown, rb"of 116 \w+ \(\d+%\)")

    def test_only_pull_needs_libcurl(self):
        Path("broken").mkdir()
        for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
            Path("broken", name).touch()
        self.environment["LD_LIBRARY_PATH"] = "broken"
        self.run_program("test spot.ppm", 0, FOUND)
        self.pull(failure="install libcurl")

    def test_mistakes_are_explained(self):
        Path("two.names").write_text("cat\ndog\n")
        self.run_program("pull", 2, "one of the names spot")
        self.run_program("pull ../spot", 1, "choose from builtin, spot")
        self.run_program("test -model spot spot.cfg spot.weights spot.ppm", 2, "either -model or")
        self.run_program("test two.names spot.ppm", 1, "names 2 classes, but the built-in model has 1")
        self.run_program("test spot.cfg spot.ppm", 2, "needs the .weights file")
        self.environment["DETECTOR_CACHE_DIR"] = "off"
        self.run_program("pull spot", 1, "set DETECTOR_CACHE_DIR")

    def test_every_command_falls_back_on_the_built_in_model(self):
        Path("spot.txt").write_text(f"0 {2.5 / 8} {5.5 / 8} {1 / 8} {1 / 8}\n")
        Path("list.txt").write_text("spot.ppm\n")
        Path("spot.data").write_text("names=spot.names\nvalid=list.txt\n")
        self.run_program("detect spot.ppm", 0, FOUND, "built-in")
        self.run_program("map spot.data", 0, "100.00 %")
        self.run_program("valid spot.data", 0, "Wrote")
        self.run_program("recall spot.data", 0, "Recall:100.00%")
        self.run_program("bench -runs 1", 0, "builtin.cfg")


class Hub(Workshop):
    name = "hf:owner/yolo/files/spot.weights"
    path = "/owner/yolo/resolve/main/files/spot.weights"

    def setUp(self):
        super().setUp()
        self.file = Path("cache/models/hf/owner/yolo/main/files/spot.weights")
        self.part = self.file.with_suffix(".weights.part")
        self.environment["HF_TOKEN"] = TOKEN + "\n"
        self.found = announce(self.weights, f"https://localhost:{self.port}/storage")

    def test_a_file_is_pulled_once_and_only_the_hub_sees_the_token(self):
        self.run_program(f"test spot.cfg {self.name} spot.ppm", 1, f"detector pull {self.name}")
        self.pull(self.found, self.found, serve(self.weights))
        bearer = "Bearer " + TOKEN
        expected = [("HEAD", self.path, bearer), ("GET", self.path, bearer), ("GET", "/storage", None)]
        self.assertEqual(self.server.questions, expected)
        self.pull(self.found)
        self.run_program(f"test spot.names spot.cfg {self.name} spot.ppm", 0, FOUND)

    def test_an_onnx_file_finds_its_external_weights_once_they_are_pulled_too(self):
        self.write_onnx("model.onnx", external=True)
        for file, status, output in ("model.onnx", 1, "model.onnx.data"), ("model.onnx.data", 0, "spot: 8"):
            self.server.script = [serve(Path(file).read_bytes())] * 2
            self.run_program(f"pull hf:owner/yolo/onnx/{file}", 0)
            self.run_program("test hf:owner/yolo/onnx/model.onnx spot.ppm", status, output)
        self.run_program("test -model hf:owner/yolo/onnx/model.onnx spot.ppm", 0, "spot: 8")

    def test_another_port_of_the_same_host_does_not_see_the_token(self):
        storage, found = self.server, announce(self.weights, self.address + "/storage")
        storage.script = [serve(self.weights)]
        self.start_server("hosts.pem")
        self.pull(found, found)
        self.assertEqual(storage.questions, [("GET", "/storage", None)])

    def test_a_plain_mirror_on_this_machine_serves_a_revision_without_head(self):
        self.start_server(None)
        self.name = "hf:owner/yolo@refs%2Fpr%2F1/a#1.weights"
        self.file = Path("cache/models/hf/owner/yolo/refs%2Fpr%2F1/a#1.weights")
        whole = serve(self.weights)
        self.pull(refuse(501), redirect("/renamed"), whole, redirect("/renamed"), whole)
        self.assertEqual(self.server.questions[0][1], "/owner/yolo/resolve/refs%2Fpr%2F1/a%231.weights")
        self.assertEqual(self.server.questions[-1], ("GET", "/renamed", "Bearer " + TOKEN))

    def test_a_download_is_checked_and_resumed(self):
        self.pull(self.found, serve(b"<html>"), failure="SHA-256 " + hashlib.sha256(b"<html>").hexdigest())
        self.pull(self.found, serve(self.weights, 30), serve(self.weights, 30), failure="broke off")
        self.pull(self.found, serve(self.weights))
        self.assertEqual(self.server.requests[-1][1], "bytes=30-")

    def test_without_a_checksum_nothing_on_the_disk_is_trusted(self):
        self.file.parent.mkdir(parents=True)
        self.file.write_bytes(b"an earlier version")
        self.part.write_bytes(b"another")
        self.pull(serve(self.weights), serve(self.weights))

    def test_refusals_are_explained(self):
        for token, answer, failure in [
            ("", refuse(401, "RepoNotFound"), "does not exist or is private"),
            (TOKEN, refuse(401), "HF_TOKEN was not accepted"),
            (TOKEN, refuse(403, "GatedRepo"), "accept its terms"),
            (TOKEN, refuse(403), "is denied (status 403"),
            ("", refuse(404, "EntryNotFound"), "has no file files/spot.weights"),
            ("", refuse(404, "RevisionNotFound"), "has no revision main"),
            ("", refuse(503), "try again later"),
        ]:
            with self.subTest(failure):
                self.environment["HF_TOKEN"] = token
                self.pull(answer, failure=failure)

    def test_bad_names_and_settings_are_refused_before_any_request(self):
        for name in ("a/b", "a/b/", "../b/c", "a/../c", "a/b/../../../c", "a/b//c", "a/b@../c", "a/b@/c", "a/b?/c"):
            self.run_program(f"pull hf:{name}", 1, "write hf:OWNER/REPOSITORY/FILE")
        self.environment["HF_TOKEN"] = TOKEN + "\nX-More: 1"
        self.pull(failure="copy the token again")
        self.environment["HF_ENDPOINT"] = f"https://me:{TOKEN}@127.0.0.1:{self.port}"
        self.pull(failure="put a token into HF_TOKEN")
        self.environment["HF_ENDPOINT"] = f"127.0.0.1:{self.port}"
        self.pull(failure="give an https:// address")
        self.assertEqual(self.server.requests, [])


if __name__ == "__main__":
    unittest.main()
