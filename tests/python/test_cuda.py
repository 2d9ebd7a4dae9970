"""Drivers and libraries of other versions of CUDA. NVRTC is the real one; the driver and cuSPARSE are stand-ins."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT

LISTS = re.findall(
    r'const (\w+)_CALLS: &str = "(.*?)";', (ROOT / "src/backend/cuda/installed.rs").read_text(), re.DOTALL
)
CALLS = {library: re.findall(r"\w+", names) for library, names in LISTS}
# A GPU that runs nothing. Its arrays are in host memory, and every sum that it is asked for comes to one.
DRIVER = {
    "cuDriverGetVersion": "(int *version) { *version = VERSION;",
    "cuGetErrorString": '(int, const char **text) { *text = "refused";',
    "cuDeviceGet": "(int *device) { *device = 0;",
    "cuDeviceGetName": '(char *name) { if (!OPENS) return 999; strcpy(name, "Stand-in");',
    "cuDeviceGetAttribute": "(int *value, int key) { *value = key == 75 ? MAJOR : key == 76 ? 0 : 1;",
    "cuMemGetInfo_v2": "(size_t *free, size_t *total) { *free = *total = 1ul << 34;",
    "cuMemAllocAsync": "(void **at, size_t bytes) { *at = calloc(bytes, 1);",
    "cuMemHostAlloc": "(double **at, size_t bytes) { *at = new double[bytes /= 8]; while (bytes--) at[0][bytes] = 1;",
    "cuStreamEndCapture": "(void *, size_t *graph) { *graph = 1;",
    "cuModuleLoadData": """(void **, const char *code) {
        const char *release = code[0] == 127 ? "machine code" : strstr(code, "release ");
        fprintf(stderr, "loaded %.12s\\n", release);""",
}
CUSPARSE = {
    "cusparseGetProperty": "(int key, int *value) { *value = key ? 1 : 12;",
    "cusparseSpMV": '() { fputs("multiplied\\n", stderr); return 7;',
    "cusparseSpMV_preprocess": '() { fputs("preprocessed\\n", stderr);',
}


def stand_in(path, calls, bodies, *defines):
    source = "".join(f"#include <{header}>\n" for header in ["stdio.h", "stdlib.h", "string.h"])
    source += "".join(f'extern "C" int {call}{bodies.get(call, "() {")} return 0; }}\n' for call in calls)
    subprocess.run(
        ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", path, *defines], input=source, text=True, check=True
    )


def nvrtc(major):
    return os.environ.get(f"NVRTC_{major}") or pytest.skip(f"NVRTC_{major} names no folder; tools/test fetches one")


def loaded(outcome):
    return set(re.findall("loaded (.*)", outcome[1]))


class Machine:
    def __init__(self, folder):
        self.folder, self.program = folder, PROGRAM

    def driver(self, version, major=9, without=None, opens=False):
        """Unless it `opens`, it fails once it has loaded the first kernels, which spares compiling the rest."""
        calls = [call for call in CALLS["DRIVER"] if call != without]
        stand_in(
            self.folder / "libcuda.so", calls, DRIVER, f"-DVERSION={version}", f"-DMAJOR={major}", f"-DOPENS={opens:d}"
        )

    def slipline(self, libraries, *arguments):
        paths = {"LD_LIBRARY_PATH": f"{self.folder}:{libraries}", "XDG_CACHE_HOME": str(self.folder)}
        ran = subprocess.run(
            [self.program, *arguments],
            env=os.environ | paths,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "panicked" not in ran.stderr, ran.stderr
        return ran.returncode, ran.stdout + ran.stderr

    def solve(self, libraries, *settings):
        deck = ROOT / "tests/data/storage/wedge.toml"
        return self.slipline(libraries, "run", deck, "--backend", "cuda", *(f"--set={each}" for each in settings))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_driver_that_is_too_old_or_lacks_a_function_is_named(machine):
    for version, without, complaint in [
        (11080, None, "the NVIDIA driver is for CUDA 11.8, which is too old"),
        (12000, "cuGraphLaunch", "lacks `cuGraphLaunch`"),
        (12000, "cuDriverGetVersion", "lacks `cuDriverGetVersion`"),
    ]:
        machine.driver(version, without=without)
        code, said = machine.solve("")
        assert (code, complaint in said, "CUDA 12.0 (525 or later)" in said) == (1, True, True), said


def test_an_nvrtc_that_lacks_a_function_is_named(machine):
    machine.driver(12000)
    stand_in(machine.folder / "libnvrtc.so", [call for call in CALLS["NVRTC"] if call != "nvrtcGetCUBIN"], {})
    code, said = machine.solve("")
    assert (code, "lacks `nvrtcGetCUBIN`" in said) == (1, True), said


def test_an_nvrtc_too_new_for_the_driver_is_refused_and_the_doctor_names_the_driver_needed(machine):
    machine.driver(12040)
    code, said = machine.solve(nvrtc(13))
    assert (code, "loaded" in said) == (1, False), said
    assert "NVRTC 13.0 needs a driver for CUDA 13.0 (580 or later), and this one is for CUDA 12.4" in said
    _, said = machine.slipline(nvrtc(13), "doctor")
    assert "cuda: does not work" in said
    assert "driver: for CUDA 12.4\n  NVRTC: 13.0, which needs a driver for CUDA 13.0 (580 or later)" in said


@pytest.mark.parametrize(("major", "code"), [(9, "machine code"), (12, "release 12.0")])
def test_an_old_nvrtc_builds_for_a_gpu_that_it_knows_and_gives_ptx_to_a_later_one(machine, major, code):
    machine.driver(12080, major)
    assert loaded(machine.solve(nvrtc(12))) == {code}


def test_the_archive_gives_each_driver_ptx_that_it_takes(machine):
    (machine.folder / "archive/kernels").mkdir(parents=True)
    machine.program = shutil.copy(PROGRAM, machine.folder / "archive")
    machine.driver(13000)
    machine.solve(nvrtc(13))
    # The cache has the names of the programs that are loaded, and the stand-in reads only a release from each.
    stems = [cached.name.split(".")[0] for cached in (machine.folder / "slipline").iterdir()]
    shutil.rmtree(machine.folder / "slipline")
    stand_in(machine.folder / "libnvrtc.so", [], {})

    def carry(release):
        for stem in stems:
            (machine.folder / f"archive/kernels/{stem}.cuda-{release}.ptx").write_text(f"// release {release}")

    carry("13.0")
    machine.driver(12060)
    code, said = machine.solve("")
    assert (code, "the carried kernels need a driver for CUDA 13.0" in said) == (1, True), said
    carry("12.0")
    assert loaded(machine.solve("")) == {"release 12.0"}
    machine.driver(13010)
    assert loaded(machine.solve("")) == {"release 13.0"}


def test_cusparse_is_used_with_or_without_its_analysis_and_refused_without_its_product(machine):
    machine.driver(12000, opens=True)
    settings = ["mesh.box.shape=tet", "mesh.order=1", "solver.spmv=cusparse", "solver.preconditioner=none"]
    for without, expected in [
        (None, ["preprocessed", "multiplied"]),
        ("cusparseSpMV_preprocess", ["multiplied"]),
        ("cusparseSpMV", ["lacks `cusparseSpMV`"]),
    ]:
        calls = [call for call in [*CALLS["CUSPARSE"], "cusparseSpMV_preprocess"] if call != without]
        stand_in(machine.folder / "libcusparse.so", calls, CUSPARSE)
        _, said = machine.solve(nvrtc(12), *settings)
        assert re.findall("preprocessed|multiplied|lacks `.*`", said) == expected, said
