"""Finding a trace's source files under a root, and annotating their lines."""

import io
import json
import tarfile
import zipfile
from dataclasses import replace

import pytest

import explorer_db
from explorer_db.analysis.report import source_entries, source_files
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.report.source_files import SourceRoot
from explorer_db.analysis.report.source_lines import annotate
from explorer_db.errors import InputError, NotFoundError, UsageError
from tests.tiny import HOSTILE

TREE = {"a/k.py": b"in a\r\n\x0c\r\nthird", "b/k.py": b"in b", "only.py": b"\xef\xbb\xbfone\xff"}


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def tar(path, files, links=()):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, str(target)
            archive.addfile(member)
    return path


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def find(root, path):
    return SourceRoot(root).find([path])[path]


@pytest.mark.parametrize("pack", [folder, tar, zipped])
def test_the_longest_unambiguous_suffix_wins(tmp_path, pack):
    root = pack(tmp_path / "root", TREE)
    assert find(root, "/home/u/a/k.py").lines == ["in a", "\x0c", "third"]
    assert find(root, r"C:\work\b\k.py").name == "b/k.py"
    assert find(root, "/elsewhere/only.py").lines == ["one\ufffd"]
    assert find(root, "/c/k.py").problem == "a/k.py and b/k.py match it equally well"
    assert find(root, "/a/nly.py").problem == "it is not in the source root"


def test_a_folders_own_name_counts(tmp_path):
    root = folder(tmp_path / "kernels", {"k.py": b"", "old/k.py": b""})
    assert find(root, "/home/u/kernels/k.py").name == "k.py"


def test_a_library_file_does_not_borrow_the_text_of_its_namesake(tmp_path):
    found = SourceRoot(folder(tmp_path, {"a/k.py": b"mine"})).find(["/u/a/k.py", "/lib/nki/k.py"])
    assert found["/u/a/k.py"].lines == ["mine"]
    assert "fits /u/a/k.py" in found["/lib/nki/k.py"].problem


def test_a_file_that_is_where_it_was_captured_is_found_in_a_vast_root(tmp_path, monkeypatch):
    root = folder(tmp_path / "home", {"a/k.py": b"ran", "b/a/k.py": b"a copy", "c.py": b""})
    outside = folder(tmp_path / "other", {"secret.py": b"secret"})
    (root / "link").symlink_to(outside)
    monkeypatch.setattr(source_files, "MAX_ENTRIES", 1)
    others = [f"{root}/link/secret.py", f"{root}/../other/secret.py", f"{outside}/secret.py"]
    found = SourceRoot(root).find([f"{root}/a/k.py", *others])
    assert [file.lines for file in found.values()] == [["ran"], (), (), ()]


def test_nothing_outside_the_root_is_read(tmp_path):
    outside = folder(tmp_path / "outside", {"other.py": b"private"}) / "other.py"
    root = folder(tmp_path / "root", TREE)
    (root / "other.py").symlink_to(outside)
    (root / "outside").symlink_to(outside.parent)
    links = [("other.py", tarfile.SYMTYPE, outside), ("x/other.py", tarfile.LNKTYPE, outside)]
    archive = tar(tmp_path / "root.tar.gz", {"../outside/other.py": b"private"}, links)
    for each in (root, archive):
        for path in (str(outside), "../outside/other.py", "other.py"):
            assert find(each, path).problem == "it is not in the source root"


@pytest.mark.parametrize("pack", [folder, tar, zipped])
def test_large_and_binary_files_are_named(tmp_path, pack):
    root = pack(tmp_path / "root", {"big.py": b"x" * (4 * 2**20 + 1), "k.so": b"\x7fELF\0"})
    assert find(root, "big.py").problem == "big.py is over 4 MiB"
    assert find(root, "k.so").problem == "k.so is not text"


def test_a_bad_root_is_refused(tmp_path, monkeypatch):
    with pytest.raises(NotFoundError, match="absent does not exist"):
        SourceRoot(tmp_path / "absent")
    with pytest.raises(UsageError, match=r"only\.py is not a folder"):
        SourceRoot(folder(tmp_path / "root", TREE) / "only.py")
    archive = tar(tmp_path / "root.tar.gz", TREE)
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:40])
    with pytest.raises(InputError, match=r"cut\.tar\.gz cannot be read"):
        find(tmp_path / "cut.tar.gz", "only.py")
    monkeypatch.setattr(source_files, "MAX_ENTRIES", 2)
    with pytest.raises(UsageError, match="over 2 entries"):
        find(archive, "only.py")
    monkeypatch.setattr(source_entries, "MAX_ARCHIVE_BYTES", 600)
    with pytest.raises(InputError, match="unpacks to over"):
        find(archive, "only.py")


# Of 2,000 ns of engine time, the last is too little to show for its own sake.
COSTS = {"/u/k.py:3": 1000, "/u/k.py:12": 500, "/u/gone.py:1": 300, "/u/short.py:9": 198}
COSTS["/u/k.py:20"] = 2
CODE = [f"    step_{number}()" for number in range(1, 21)]
CODE[2] = f"    say('</td><script>```{HOSTILE}')"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("annotated")
    records, start = [], 0
    for at, (line, ns) in enumerate(COSTS.items(), start=1):
        timing = {"timestamp": start, "duration": ns, "nki_source_location": line}
        records.append(
            {"id": at, "subgroup": "Vector", "label": "Vector", "opcode": "COPY"} | timing
        )
        start += ns
    (home / "trace.json").write_text(json.dumps({"instruction": records, "dma": []}))
    root = folder(home / "code", {"k.py": "\n".join(CODE).encode(), "short.py": b"pass\n"})
    with explorer_db.open(home / "trace.json") as profile:
        yield profile, root


@pytest.fixture(scope="module")
def report(project):
    profile, root = project
    return profile.report(source_root=root)


def test_costly_lines_come_with_their_neighbours(report):
    kernel, gone, short = json.loads(report.render("json"))["code"]
    assert (kernel["path"], kernel["file"]) == ("/u/k.py", "k.py")
    assert [(line["number"], line["text"], line["share"]) for line in kernel["lines"]] == [
        (number, CODE[number - 1], {3: 0.5, 12: 0.25}.get(number))
        for number in (2, 3, 4, 11, 12, 13)
    ]
    assert gone["problem"] == "it is not in the source root"
    assert "has 1 line and the trace names line 9" in short["problem"]
    assert [(line["text"], line["time_ns"]) for line in short["lines"]] == [(None, 198)]


def test_a_cheap_line_is_shown_if_a_finding_names_it(project):
    profile, root = project
    place = "tensor x at /u/k.py:20"
    with profile._results({"start_ts": None, "end_ts": None, "execution": None}) as results:
        name = results.traces[0]["name"]
        finding = Finding("spills", "Spills", "fired", name, "", (name,), place=place)
        kernel, *_ = annotate(results, SourceRoot(root), results.traces, [finding])
    assert [(line.number, line.rules) for line in kernel.lines if line.rules] == [(20, ("spills",))]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_every_format_shows_the_lines_as_text(report, format):
    shown = report.render(format)
    assert "step_12()" in shown
    assert "step_7()" not in shown
    assert "not in the source root" in shown
    assert not {"\x1b", "\x9b", "\u202e"} & set(shown)
    if format == "html":
        assert "&lt;/td&gt;&lt;script&gt;" in shown
        assert "<h3>Engine timeline</h3>" in shown
    else:
        assert ["500", "ns", "25%", "Vector"] in [line.split()[:4] for line in shown.splitlines()]
        assert ("````text" in shown) == (format == "markdown")


def test_a_trace_without_locations_says_how_to_get_them(report):
    assert "NKI_DEBUG_INFO" in replace(report, findings=[], cautions=[], code=[]).render()
    assert "Costly source lines" not in replace(report, code=None).render()


@pytest.mark.parametrize(
    ("numbers", "functions", "sign"),
    [
        ([0, 2, 5], {"__main__.kernel": 1, "lib.wrapped": 9, "<module>": 1}, None),
        ([5], {"kernel": 2}, None),
        ([5], {"kernel": None}, None),
        ([5, 6], {}, "has 5 lines and the trace names line 6"),
        ([3], {}, "has no code on line 3"),
        ([4], {}, "has no code on line 4"),
        ([5], {"__main__.attention": 1}, "lacks the function attention"),
        ([5], {"__main__.kernel": 3}, "does not have kernel on line 3"),
    ],
)
def test_a_file_that_cannot_be_what_ran_gives_no_text(numbers, functions, sign):
    lines = ["@nki.jit", "def kernel():", "", "    # Why.", "    work()"]
    file = source_files.SourceFile("k.py", lines)
    frames = [{"function": name, "line": line} for name, line in functions.items()]
    found = source_files.verify_source(file, numbers, frames)
    assert found == file if sign is None else sign in found.problem and not found.lines


def test_a_report_does_not_annotate_blank_lines(project, tmp_path):
    with project[0]._results({}) as results:
        root = SourceRoot(folder(tmp_path, {"k.py": b"\n" * 50}))
        kernel, *_ = annotate(results, root, results.traces, [])
    assert (kernel.file, {line.text for line in kernel.lines}) == (None, {None})
