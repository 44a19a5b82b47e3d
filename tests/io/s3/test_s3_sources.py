"""Captures and profiles in S3 give the rows that they give from disk, or a clear error."""

import gzip
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import explorer_db
from explorer_db.api.served_profiles import Registry
from explorer_db.api.sources import name_sources
from explorer_db.io.paths import as_path, matches_of
from explorer_db.io.s3.objects import find_object
from explorer_db.readers.companions import capture_files
from tests.captures import CAPTURES
from tests.cluster.conftest import LOOPBACK, THRIFT
from tests.tiny import INSTRUCTIONS, write_tiny

pytestmark = pytest.mark.usefixtures("without_summary")
COUNT = "SELECT count(*) FROM Instruction"
FUSED = "device/trn2-v6/fused_fp32_s512"


@pytest.fixture
def tiny(tmp_path):
    return write_tiny(tmp_path / "ntff.json")


def rows(source, sql=COUNT):
    with explorer_db.open(source) as profile:
        return profile.page_sql(sql).rows


def everything(source, root):
    """Return the warnings and all stored rows, with `root` left out of paths."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", explorer_db.ExplorerWarning)
        with explorer_db.open(source) as profile:
            selection = profile._session._selection
            [file] = selection.files
            cursor, alias = selection.connection, file.part.alias
            names = cursor.execute(
                "SELECT table_name FROM duckdb_tables() "
                f"WHERE database_name = '{alias}' AND schema_name = 'main' AND estimated_size > 0"
            ).fetchall()
            found = {
                name: cursor.execute(
                    f"SELECT count(*), sum(hash(replace(to_json(t)::VARCHAR, $1, ''))) "
                    f"FROM {alias}.{name} t",
                    [str(root)],
                ).fetchall()
                for (name,) in names
            }
    ours = [each for each in caught if each.category is explorer_db.ExplorerWarning]
    return found, [str(each.message).replace(str(root), "") for each in ours]


@pytest.mark.real
@pytest.mark.parametrize(
    ("stored", "named"),
    [
        (FUSED, "/fused_exec_2.ntff"),
        (f"{FUSED}/vendor.json", ""),
        ("device/inf2-v5/128x128x280/profile.ntff", ""),
        ("device/trn1-v4/stream_256k_fd1k", "/"),
        ("device/trn2-v5/stream_256k_fd1k/stream_256k_fd1k.neff", ""),
        ("device/trn2-v5/stream_256k_fd1k/vendor-summary.txt", ""),
        ("system/trn2-moe", "/i-0af76a70a6d3864dd_pid_713479/ntrace.pb"),
        ("framework/torch/torch_plain.pt.trace.json.gz", ""),
        ("framework/hta/trace_compare", ""),
        ("framework/jax/jax_mlp.xplane.pb", ""),
        ("monitor/trn1-sample.json", ""),
        ("summaries/trn3.json", ""),
    ],
)
def test_each_kind_of_real_capture_gives_the_rows_of_its_files(bucket, server, stored, named):
    url = bucket.put(f"captures/{stored}", CAPTURES / stored)
    found = everything(url + named, f"{bucket.url}/captures")
    assert found == everything(f"{CAPTURES / stored}{named}", CAPTURES)
    assert found[0].keys() - {"Trace", "IngestIssue"}
    reads = [each for each in server.requests if each.method == "GET" and not each.query]
    assert reads
    assert all(each.range and each.if_match for each in reads)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive(bucket, tiny, tmp_path_factory, kind):
    packed = Path(shutil.make_archive(tmp_path_factory.mktemp("packed") / "run", kind, tiny.parent))
    assert rows(bucket.put(packed.name, packed)) == [[3]]


def test_odd_keys_are_read_and_folder_markers_are_not(bucket, tiny, cli):
    for marker in ("my run/", "my run/a", "my run/a/", "my run/a_$folder$"):
        bucket.put(marker, b"")
    keys = ["my run/../../up.json", "my run//é +%20#?.json", "my run/a/b.json"]
    for at, key in enumerate(keys):
        bucket.put(key, write_tiny(tiny, [("Tensor", "MATMUL", at, 7 + at)]))
    bucket.put("my run/.git/c.json", tiny)
    bucket.put("my run2/d.json", tiny)
    assert cli("ingest", f"{bucket.url}/my run").code == 0
    traces = rows("my run", "SELECT path, name FROM Trace")
    assert sorted(path for path, _ in traces) == [f"{bucket.url}/{key}" for key in keys]
    assert not any(".." in name for _, name in traces)
    assert rows("my run", "FROM IngestIssue WHERE code IN ('skipped_file', 'bad_file')") == []
    assert cli("ingest", f"{bucket.url}/{keys[1]}", "--name", "one").code == 0
    assert rows("one", "SELECT duration_ns FROM Instruction") == [[8]]


def test_a_listing_goes_past_a_thousand_keys(bucket):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    keys = [f"run/{number:04}.json" for number in range(1005)]
    for key in keys:
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket.name, key, b"{}")
    files = capture_files([as_path(f"{bucket.url}/run")])
    assert [str(file.relative) for file in files] == keys


@pytest.mark.parametrize(
    "pattern", ["r/*", "r/*/", "r/a*/x.json", "*/?1", "r/**/x.json", "r/[ab]2/*", "r/z*"]
)
def test_a_glob_matches_what_it_would_on_disk(bucket, tmp_path, pattern):
    import glob

    for name in ("r/a1/x.json", "r/a2/x.json", "r/b2/deep/x.json", "r/.h/x.json", "r/x.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1")
        bucket.put(name, b"1")
    found = [each.key for each in matches_of(as_path(f"{bucket.url}/{pattern}"))]
    assert found == sorted(glob.glob(pattern, root_dir=tmp_path, recursive=True))  # noqa: PTH207


def test_globs_lists_and_paths_are_sources(bucket, tiny):
    first = bucket.put("a/ntff.json", tiny)
    second = bucket.put("b/ntff.json", write_tiny(tiny, INSTRUCTIONS[:2]))
    names = "SELECT profile FROM Trace ORDER BY 1"
    for source in (f"{bucket.url}/*/ntff.json", f"{Path(first)},{second}"):
        assert rows(source, names) == [["a/ntff"], ["b/ntff"]]
    info = explorer_db.ingest(f"{bucket.url}/a*/ntff.json", tag_from="{run}/*")
    assert (info.name, info.tags) == ("a-ntff", {"run": ["a"]})


def test_the_cache_follows_the_etag(bucket, server, tiny):
    url, total = bucket.put("ntff.json", tiny), "SELECT sum(duration_ns) FROM Instruction"
    assert rows(url, total) == [[350]]
    bucket.put("ntff.json", tiny)
    server.requests.clear()
    assert rows(url, total) == [[350]]
    assert not any(each.range for each in server.requests)
    bucket.put("ntff.json", tiny.read_bytes().replace(b": 50", b": 60").replace(b"950", b"940"))
    assert rows(url, total) == [[360]]


def test_a_stream_reads_growing_ranges_and_repeats_one_that_breaks_off(bucket, server):
    data = random.Random(0).randbytes(4 << 20)
    source = find_object(as_path(bucket.put("data", data)))
    cuts = [lambda body: [b"".join(body)[:-9]]]
    server.intercept = lambda request: cuts and cuts.pop()
    server.requests.clear()
    with source.open() as stream:
        assert stream.read() == data
    assert len(server.requests) == 1 + 3
    assert source.read_at(len(data) - 5, 100) == data[-5:]


def test_a_stored_profile_is_fetched_once_into_the_bounded_cache(
    bucket, server, tiny, cache, monkeypatch
):
    stored = explorer_db.ingest(tiny, "stored").path
    url = bucket.put("stored.duckdb", stored)
    assert rows(url, "SELECT profile FROM Trace") == [["stored"]]
    [first] = cache.glob("*.s3")
    server.requests.clear()
    assert rows(url) == [[3]]
    assert not any(each.range for each in server.requests)
    monkeypatch.setenv("EXPLORER_DB_CACHE_SIZE", "1KB")
    assert rows(bucket.put("renamed", stored)) == [[3]]
    assert not first.exists()
    with pytest.raises(explorer_db.StoreError, match=f"^{bucket.url}/bad.duckdb"):
        rows(bucket.put("bad.duckdb", b"not a database"))
    assert not [*cache.glob("*.s3")]


def assert_nothing_stored(workspace, cache):
    assert not [*workspace.glob("*.duckdb"), *workspace.glob("*.parts"), *cache.glob("*.s3")]
    assert not [path for path in cache.glob("*.duckdb") if len(path.stem) == 32]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((403, "AccessDenied"), "access is denied"),
        ((403, "InvalidAccessKeyId"), "the access key is unknown"),
        ((400, "ExpiredToken"), "credentials have expired"),
        ((503, "SlowDown"), "status 503 (SlowDown)"),
    ],
)
def test_a_refusal_is_an_error(bucket, server, tiny, cli, workspace, cache, answer, message):
    bucket.put("run/a.json", tiny)
    url = bucket.put("run/b.json", tiny)
    server.intercept = lambda request: answer
    assert message in cli("sql", url, COUNT).err
    # One object that cannot be read is not skipped, as a damaged file would be.
    server.intercept = lambda request: request.path.endswith("b.json") and answer
    result = cli("ingest", f"{bucket.url}/run")
    assert result.code == 2
    assert f"Cannot read {url}" in result.err
    assert message in result.err
    assert_nothing_stored(workspace, cache)


def test_an_object_that_may_be_read_but_not_listed(bucket, server, tiny):
    url = bucket.put("run/ntff.json", tiny)
    server.intercept = lambda request: not request.path.endswith(".json") and (403, "AccessDenied")
    assert rows(url) == [[3]]
    server.intercept = None
    url = bucket.put("run/a.ntff", b"1")
    server.intercept = lambda request: request.query and (403, "AccessDenied")
    with pytest.warns(explorer_db.ExplorerWarning, match="run/ cannot be listed"):
        assert len(capture_files([as_path(url)])) == 1


@pytest.mark.parametrize("name", ["ntff.json", "ntff.json.gz", "stored.duckdb"])
def test_an_object_that_changes_while_it_is_read(bucket, server, tiny, cli, workspace, cache, name):
    filler = random.Random(0).randbytes(3 << 20).hex()
    data = json.dumps(json.loads(tiny.read_text()) | {"filler": filler}).encode()
    url = bucket.put(name, gzip.compress(data, 1) if name.endswith(".gz") else data)

    def replace_it(request):
        if request.range and not request.range.startswith("bytes=0-"):
            bucket.put(name, data + b" ")

    server.intercept = replace_it
    result = cli("sql", url, COUNT)
    assert result.code == 2
    assert f"Cannot read {url}: it changed while it was in use" in result.err
    assert_nothing_stored(workspace, cache)


def test_what_is_missing_is_named(bucket, cli, monkeypatch):
    url = f"{bucket.url}/nothing"
    assert f"no object or prefix named {url}." in cli("sql", url, COUNT).err
    assert f"{url} does not exist" in cli("ingest", url).err
    assert "no bucket named absent" in cli("ingest", "s3://absent/ntff.json").err
    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    assert "plain name for BUCKET" in cli("ingest", f"s3://me:{secret}@{bucket.name}/k").err
    assert "must be a folder on disk" in cli("ingest", url, "--workspace", bucket.url).err
    assert "must be a folder on disk" in cli("demo", "--output", url).err
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
        assert f"{address} does not answer" in cli("ingest", url).err
    monkeypatch.setenv("AWS_SESSION_TOKEN", os.environ["AWS_SESSION_TOKEN"] + "\nx")
    assert "Check AWS_ENDPOINT_URL, your credentials" in cli("ingest", url).err
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name)
    assert "no AWS credentials were found" in cli("ingest", url).err
    monkeypatch.setitem(sys.modules, "boto3", None)
    assert "pip install '.[s3]'" in cli("ingest", url).err


def test_a_server_reads_only_what_it_was_started_with(bucket, server, tiny, workspace):
    given, other = bucket.put("given.json", tiny), bucket.put("other.json", tiny)
    registry = Registry(workspace, name_sources([given], workspace))
    assert registry.find("given")[0].locations == [given]
    assert registry.describe()[0]["size_bytes"] == tiny.stat().st_size
    server.requests.clear()
    for name in (other, f"given,{other}", f"{bucket.url}/*"):
        with pytest.raises(explorer_db.NotFoundError):
            registry.find(name)
    assert not server.requests


@pytest.fixture
def cluster(bucket, contacts, tmp_path):
    """A scheduler, and a worker that has a key and a cache of its own."""
    from distributed import Client

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    own = {"AWS_ACCESS_KEY_ID": "WORKER", "EXPLORER_DB_CACHE": str(tmp_path / "worker")}
    started = [
        subprocess.Popen(
            [sys.executable, Path(__file__).with_name("loopback.py"), contacts, *words, *LOOPBACK],
            env=os.environ | THRIFT | own,
            cwd=tmp_path,
        )
        for words in (
            ("scheduler", "--port", port),
            ("worker", address, "--nthreads", "1", "--no-nanny"),
        )
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            yield client
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_workers_read_their_own_parts(bucket, server, tiny, cluster, workspace, cache):
    bucket.put("job/rank0.json", tiny)
    bucket.put("job/rank1.json", write_tiny(tiny, [("Tensor", "MATMUL", 5, 7)]))

    def read_by_worker():
        reads = (each for each in server.requests if each.range and each.key_id == "WORKER")
        return {each.path.rpartition("/")[2] for each in reads}

    server.intercept = lambda request: request.key_id == "WORKER" and (403, "AccessDenied")
    with pytest.raises(explorer_db.S3Error, match=r"The worker on .* access is denied"):
        explorer_db.ingest(f"{bucket.url}/job", scheduler=cluster)
    assert_nothing_stored(workspace, cache)

    server.intercept = None
    server.requests.clear()
    parts = explorer_db.ingest(f"{bucket.url}/job", scheduler=cluster).path
    assert read_by_worker() == {"rank0.json", "rank1.json"}

    url = bucket.put("kept/job.parts", parts)
    server.requests.clear()
    assert rows(url, f"{COUNT} GROUP BY trace_id ORDER BY 1") == [[1], [3]]
    with explorer_db.open(url, scheduler=cluster) as remote, explorer_db.open(parts) as local:
        assert remote.page_run("engines").rows == local.page_run("engines").rows
    assert read_by_worker() == {path.name for path in parts.glob("*.duckdb")}

    bucket.client.delete_object(Bucket=bucket.name, Key="kept/job.parts/explorer-db-parts.json")
    with pytest.raises(explorer_db.StoreError, match=f"^{url} is unfinished"):
        rows(url)
