"""What `cmake --install` lays out works by itself, wherever it is moved."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from graphs import wire
from harness import ROOT
from PIL import Image

MODEL = """<graphml><graph>
  <data key="c_prelude">#include "offset.h"</data>
  <node id="x"><data key="process_type">InPort</data></node>
  <node id="gain">
    <data key="process_type">constantSY</data>
    <data key="initial_value">@gain.npy</data>
  </node>
  <node id="f">
    <data key="process_type">mapSY</data>
    <data key="procfun_arg">int f(int x, int g) { return x * g + OFFSET + K; }</data>
  </node>
  <node id="y"><data key="process_type">OutPort</data></node>
  <edge source="x" target="f" targetport="in1"/>
  <edge source="gain" target="f" targetport="in2"/>
  <edge source="f" target="y"/>
</graph></graphml>"""

PROGRAM = """#include "my_model.h"
#include <stdio.h>
int main(void) {
  my_model_model *model;
  int32_t x = 7, y;
  if (my_model_create(&model, NULL) || my_model_run(model, 1, &x, &y))
    return 1;
  printf("%d", y);
}"""

PROJECT = """cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(ForSyDe 0.1 REQUIRED)
forsyde_add_model(my-model model.graphml ${KIND} OPTIONS -I "my headers" -DK=${K})
add_executable(user main.c)
target_link_libraries(user PRIVATE my-model)
"""

JIT_PROGRAM = """#include "wire.h"
#include <forsyde/Jit.h>
int main() {
  int x = 42, y = 0, z = 0;
  void *arguments[] = {&x, &y};
  forsyde_jit *jit;
  wire_model *model;
  if (forsyde_jit_create(&jit, "wire.graphml", nullptr, nullptr) ||
      forsyde_jit_run(jit, 1, arguments, nullptr) ||
      wire_create(&model, nullptr) || wire_run(model, 1, &y, &z))
    return 1;
  return z;
}"""

JIT_PROJECT = """cmake_minimum_required(VERSION 3.21)
project(user CXX)
find_package(ForSyDe REQUIRED)
forsyde_add_model(wire wire.graphml)
add_executable(user main.cpp)
target_link_libraries(user PRIVATE wire ForSyDe::Jit)
"""


@pytest.fixture
def install(forsyde, tmp_path):
    """Installs the build under test, and then moves it to the given folder."""
    build = forsyde.program.parents[1]
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("unsupported: the program is not in a build tree")

    def install(prefix, *components):
        command = ["cmake", "--install", build, "--prefix", tmp_path / "first"]
        for component in components:
            forsyde.execute(*command, "--component", component)
        prefix.parent.mkdir(parents=True, exist_ok=True)
        return (tmp_path / "first").rename(prefix)

    return install


@pytest.fixture
def prefix(install, tmp_path):
    return install(tmp_path / "my prefix", "Shared", "Loose", "Resources")


def draw_mandelbrot(forsyde, prefix, *program, **options):
    model = prefix / "share/forsyde/examples/mandelbrot/mandelbrot.graphml"
    flags = ["--set", "H=31", "--set", "W=41", "--target=cpu", "-o", "image=m.png"]
    forsyde.execute(*program, "run", model, *flags, **options)
    image = np.asarray(Image.open(forsyde.folder / "m.png"))
    assert image.shape == (31, 41, 3)
    # The middle is in the set, and a corner is not.
    assert not image[15, 20].any() and image[0, 0].any()


def test_program_and_python(forsyde, prefix):
    draw_mandelbrot(forsyde, prefix, prefix / "bin/forsyde")
    assert not any(ROOT in p.resolve().parents for p in prefix.rglob("*"))

    script = """import forsyde, numpy
net = forsyde.Network("twice")
net.output("y", net.mapSY("int f(int x) { return 2 * x; }", net.input("x", "int")))
print(net.compile(target="cpu")(numpy.int32([1, 4])).ravel())"""
    env = {
        "FORSYDE_COMPILER": "",
        "PATH": os.defpath,
        "PYTHONPATH": str(prefix / "lib/forsyde/python"),
    }
    assert forsyde.execute(sys.executable, "-c", script, env=env).stdout == "[2 8]\n"


def test_library_that_compiles(forsyde, prefix, tmp_path):
    """From a project in C++, which also has a model of its own."""
    forsyde.write("wire.graphml", wire("int"))
    forsyde.write("main.cpp", JIT_PROGRAM)
    forsyde.write("CMakeLists.txt", JIT_PROJECT)
    forsyde.execute("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}")
    forsyde.execute("cmake", "--build", "out")
    forsyde.execute(tmp_path / "out/user", status=42, env={"PATH": os.defpath})


def test_licenses_cover_the_static_program(forsyde, install, tmp_path):
    """Asks the build what it would link, and Debian whose those archives are."""
    licenses = install(tmp_path / "prefix", "Licenses") / "share/forsyde/licenses"
    build = forsyde.program.parents[1]
    if not (build / "build.ninja").exists() or not shutil.which("dpkg-query"):
        pytest.skip("unsupported: the build is not Ninja's on Debian")
    commands = forsyde.execute("ninja", "-C", build, "-t", "commands", "forsyde-static")
    link = commands.stdout.splitlines()[-1].split()
    archives = [word for word in link if re.fullmatch(r"/usr/.*\.a", word)]
    for library in "stdc++", "gcc":
        assert f"-static-lib{library}" in link
        found = forsyde.execute("g++", f"-print-file-name=lib{library}.a")
        archives.append(found.stdout.strip())
    owners = forsyde.execute("dpkg-query", "--search", *map(os.path.realpath, archives))
    packages = {line.split(":")[0] for line in owners.stdout.splitlines()}
    assert {"libpng-dev", "llvm-22-dev"} < packages

    shipped = {path.read_bytes() for path in licenses.iterdir()}
    for package in packages:
        terms = Path("/usr/share/doc", package, "copyright").read_bytes()
        assert terms in shipped, package
        for name in re.findall(rb"/usr/share/common-licenses/[-.\w]*\w", terms):
            assert Path(name.decode()).read_bytes() in shipped, name

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert "Licenses" in project["tool"]["scikit-build"]["install"]["components"]
    assert ";Licenses;" in (build / "Package.cmake").read_text()


def test_commands_of_the_wheel(forsyde, install, tmp_path):
    """With the shared program, since the static one takes long to link."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["scikit-build"]["wheel"]
    prefix = install(tmp_path / wheel["install-dir"], "Shared", "Resources")
    for source, name in wheel["force-include"].items():
        shutil.copy(ROOT / source, tmp_path / name)
    module, function = project["project"]["scripts"]["forsyde"].split(":")
    script = f"import {module}; {module}.{function}()"
    draw_mandelbrot(forsyde, prefix, sys.executable, "-c", script)


@pytest.mark.parametrize(
    "generator, kind", [("Ninja", "STATIC"), ("Unix Makefiles", "SHARED")]
)
def test_model_is_rebuilt(forsyde, prefix, tmp_path, generator, kind):
    (tmp_path / "my project/my headers").mkdir(parents=True)

    def write(name, contents):
        forsyde.write(f"my project/{name}", contents)

    def configure(k):
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DKIND={kind}", f"-DK={k}"]
        forsyde.execute("cmake", "-G", generator, "-Smy project", "-Bout", *options)

    def build():
        log = forsyde.execute("cmake", "--build", "out").stdout
        result = int(forsyde.execute(tmp_path / "out/user").stdout)
        return result, len(re.findall("Compiling the model", log))

    write("CMakeLists.txt", PROJECT)
    write("main.c", PROGRAM)
    write("model.graphml", MODEL)
    write("gain.npy", np.int32([2]))
    write("my headers/offset.h", "#define OFFSET 100\n")
    configure(0)
    assert build() == (114, 1)
    assert build() == (114, 0)
    write("my headers/offset.h", "#define OFFSET 200\n")
    assert build() == (214, 1)
    write("gain.npy", np.int32([3]))
    assert build() == (221, 1)
    write("model.graphml", MODEL.replace("x * g", "x - g"))
    assert build() == (204, 1)
    configure(1000)
    assert build() == (1204, 1)
