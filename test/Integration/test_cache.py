"""The cache of compiled models, and the files on which a model depends."""

import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import Graph


def make_model(**keys):
    """Prints SCALE * k + p + N."""
    g = Graph(c_prelude='#include "scale.h"', sizes="N=0")
    k = g.node("constantSY", initial_value="@k.npy")
    p = g.node("Parameter", name="p", outs=[{"type": "int"}])
    function = "int f(int k, int p) { return SCALE * k + p + N; }"
    g.output("y", g.map(function, k, p, **keys))
    return g


class Project:
    """A model with a cache of its own, and a `cc` that counts its runs."""

    def __init__(self, forsyde, monkeypatch):
        self.forsyde, self.folder = forsyde, forsyde.folder
        self.cache = self.folder / "cache"
        for name in "bin", "my headers":
            (self.folder / name).mkdir()
        forsyde.write("model.graphml", make_model())
        forsyde.write("my headers/scale.h", "#ifndef SCALE\n#define SCALE 10\n#endif")
        forsyde.write("k.npy", np.int32(2))
        forsyde.write("links", "")
        script = '#!/bin/sh\necho >> links\n[ -n "$DIE" ] && kill -9 $PPID\n'
        forsyde.write("bin/cc", f'{script}exec {shutil.which("cc")} "$@"\n')
        (self.folder / "bin/cc").chmod(0o755)
        monkeypatch.setenv("PATH", str(self.folder / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("FORSYDE_CACHE_DIR", str(self.cache))

    def call(self, *flags, model="model.graphml", **options):
        command = ["run", model, "--target=cpu", "-I", "my headers", *flags]
        return self.forsyde(*command, **options)

    def run(self, *flags, **options):
        """Returns the result, and whether it came from the cache."""
        before = (self.folder / "links").read_text()
        result = int(self.call(*flags, **options).stdout)
        return result, "hit" if (
            self.folder / "links"
        ).read_text() == before else "miss"

    def get_entries(self):
        return sorted(self.cache.glob("llvmcache-*"))


@pytest.fixture
def project(forsyde, monkeypatch):
    return Project(forsyde, monkeypatch)


def test_what_does_not_count(project):
    assert project.run() == (20, "miss")
    assert project.run() == (20, "hit")
    assert project.run("--set", "p=3", "--ticks=1") == (23, "hit")
    (project.folder / "copy").mkdir()
    for name in "model.graphml", "k.npy":
        shutil.copy(project.folder / name, project.folder / "copy")
    assert project.run(model="copy/model.graphml") == (20, "hit")


def test_options_count(project):
    assert project.run() == (20, "miss")
    assert project.run("-DSCALE=7") == (14, "miss")
    assert project.run("--set", "N=1") == (21, "miss")
    assert project.run("--fast-math") == (20, "miss")
    assert project.run("--set", "p=3", "--specialize") == (23, "miss")
    assert project.run("--set", "p=4", "--specialize") == (24, "miss")
    assert project.run("--set", "p=3", "--specialize") == (23, "hit")


def test_files_count(project, forsyde):
    assert project.run() == (20, "miss")
    # Neither its size nor its date gives this edit away.
    header = project.folder / "my headers/scale.h"
    status = header.stat()
    header.write_text(header.read_text().replace("10", "11"))
    os.utime(header, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.run() == (22, "miss")
    forsyde.write("k.npy", np.int32(3))
    assert project.run() == (33, "miss")
    forsyde.write("scale.h", "#define SCALE 5 // Hides the other.")
    assert project.run() == (15, "miss")


def test_the_compiler_counts(project, forsyde):
    assert project.run() == (20, "miss")
    (project.folder / "lib").symlink_to(forsyde.program.resolve().parents[1] / "lib")
    forsyde.program = shutil.copy(forsyde.program, project.folder / "bin")
    assert project.run() == (20, "miss")
    assert project.run() == (20, "hit")
    os.unlink(forsyde.program)


def test_damaged_entries(project):
    project.run("-DSCALE=1")
    (other,) = project.get_entries()
    project.run()
    (entry,) = set(project.get_entries()) - {other}
    good = entry.read_bytes()
    flipped = good[:5000] + bytes([good[5000] ^ 1]) + good[5001:]
    for damaged in b"", good[: len(good) // 2], flipped, other.read_bytes():
        entry.write_bytes(damaged)
        assert project.run() == (20, "miss")
    assert project.run() == (20, "hit")


def test_after_a_kill(project):
    project.call(env={"DIE": "1", "TMPDIR": str(project.folder)}, status=-9)
    assert project.run() == (20, "miss")
    assert project.run() == (20, "hit")


def test_concurrent_processes_that_evict_each_other(project):
    project.run()
    env = {"FORSYDE_CACHE_SIZE": str(project.get_entries()[0].stat().st_size + 999)}
    scales = [1, 2] * 4
    with ThreadPoolExecutor(len(scales)) as pool:
        results = pool.map(lambda s: project.run(f"-DSCALE={s}", env=env)[0], scales)
    assert list(results) == [2 * scale for scale in scales]


def test_the_least_recently_used_entry_goes(project):
    project.run("-DSCALE=3")
    size = project.get_entries()[0].stat().st_size
    env = {"FORSYDE_CACHE_SIZE": f"{5 * size // 2048}K"}
    (project.cache / "notes").write_text("not an entry")
    for scale, outcome in (5, "miss"), (3, "hit"), (7, "miss"), (3, "hit"):
        assert project.run(f"-DSCALE={scale}", env=env) == (2 * scale, outcome)
    assert len(project.get_entries()) == 2
    assert (project.cache / "notes").exists()


@pytest.mark.parametrize(
    "env", [{"FORSYDE_CACHE_SIZE": "0"}, {"FORSYDE_CACHE_DIR": "k.npy/cache"}]
)
def test_without_a_cache(project, env):
    assert project.run(env=env) == project.run(env=env) == (20, "miss")
    assert not project.cache.exists()


def test_the_default_folder_is_private(project):
    project.run(env={"FORSYDE_CACHE_DIR": "", "XDG_CACHE_HOME": str(project.cache)})
    assert (project.cache / "forsyde").stat().st_mode & 0o777 == 0o700


def test_a_bad_size(project):
    result = project.call(env={"FORSYDE_CACHE_SIZE": "big"}, status=2)
    assert "FORSYDE_CACHE_SIZE must be a number of bytes" in result.stderr


def test_warnings_repeat(project, forsyde):
    g = Graph()
    counter = "int f(int x) { static int n; return x + ++n; }"
    g.output(
        "y", g.map(counter, g.node("constantSY", initial_value=1), placement="gpu")
    )
    forsyde.write("model.graphml", g)
    for _ in range(2):
        assert "despite its placement" in project.call("--target=auto").stderr


def test_depfile(project, forsyde):
    command = ["compile", "model.graphml", "-I", "my headers", "--emit=ptx"]
    command += ["--set", f"p={forsyde.write('p.npy', np.int32(1))}"]
    forsyde(*command, "-o", "out.ptx", "--depfile=out.d")
    rule = (project.folder / "out.d").read_text().replace("\\\n", "")
    target, *inputs = map(os.path.normpath, shlex.split(rule))
    assert target == f"{project.folder}/out.ptx:"
    names = ["model.graphml", "my headers/scale.h", "k.npy", "p.npy"]
    assert {str(project.folder / name) for name in names} <= set(inputs)
    assert all(map(os.path.isfile, inputs))
    assert "needs an output" in forsyde.refuse(*command, "--depfile=d", status=2)
    message = forsyde.refuse(*command, "-o", "x", "--depfile=k.npy", status=2)
    assert "would replace" in message
