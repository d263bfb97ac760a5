"""Build ``.venv`` and install the system libraries. Runs on Python 3.6 or later, with no packages.

``--dev`` adds what the tests need. ``--ros``, ``--metaworld`` and ``--libero`` each build an
environment of that name, such as ``.venv-ros``. Where everything is in place already, this returns at once.
"""

import ctypes
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV, ROS_VENV, TOOLS = ROOT / ".venv", ROOT / ".venv-ros", ROOT / ".tools"
BENCHMARKS = ("metaworld", "libero")  # each is an extra that needs an older MuJoCo
ROS_WHEELS = ROOT / "tests" / "ros" / "requirements.txt"
INTERFACES = ROOT / "ros" / "spatio_interfaces"
PINS = ROOT / "constraints.txt"
PINNED_PYTHON, OTHER_PYTHONS = "3.12", ("3.13", "3.11", "3.10")

# Each library's package for apt-get, dnf and pacman.
MANAGERS = ("apt-get install -y", "dnf install -y", "pacman -S --needed --noconfirm")
LIBRARIES = {
    "libEGL.so.1": ("libegl1 libgl1-mesa-dri", "mesa-libEGL mesa-dri-drivers", "mesa"),
    "libGL.so.1": ("libgl1", "mesa-libGL", "libglvnd"),
    "libX11.so.6": ("libx11-6", "libX11", "libx11"),
    "libudev.so.1": ("libudev1", "systemd-libs", "systemd-libs"),
    "libusb-1.0.so.0": ("libusb-1.0-0", "libusb1", "libusb"),
    "libgomp.so.1": ("libgomp1", "libgomp", "gcc-libs"),
}
FALLBACK_RENDERER = ("libosmesa6", "", "")
COMPILER = ("g++ make python3-dev", "gcc-c++ make python3-devel", "gcc make")
VENV_MODULE = ("python3-venv", "python3-pip", "python-pip")


def say(message):
    print("setup: " + message, file=sys.stderr, flush=True)


def fail(message):
    say(message)
    sys.exit(2)


def succeeds(*command, quiet=False):
    output = subprocess.DEVNULL if quiet else sys.stderr
    try:
        return not subprocess.call(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=str(ROOT),
        )
    except OSError:
        return False


def install_packages(packages, what):
    """Install without ever asking for a password, or else stop and print the command."""
    usable = [index for index, line in enumerate(MANAGERS) if shutil.which(line.split()[0])]
    if not usable:
        fail(f"install {what} with your package manager, then run this again.")
    command = MANAGERS[usable[0]].split() + " ".join(row[usable[0]] for row in packages).split()
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if succeeds(*as_root, "true", quiet=True):
        say(f"installing {what}")
        if command[0] == "apt-get":
            succeeds(*as_root, "apt-get", "update", quiet=True)
        if succeeds(*as_root, "env", "DEBIAN_FRONTEND=noninteractive", *command):
            return
    fail(f"this machine lacks {what}. Run this, then try again:\n\n    sudo {' '.join(command)}\n")


def loads(library):
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def ensure_libraries():
    missing = [library for library in LIBRARIES if not loads(library)]
    if missing:
        install_packages(
            [LIBRARIES[name] for name in missing] + [FALLBACK_RENDERER], ", ".join(missing)
        )


def find_python(version):
    """A working interpreter of that version. A pyenv shim on the PATH may not be one."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [shutil.which("python" + version), "/usr/bin/python" + version]
    candidates += sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True)
    return next(
        (path for path in candidates if path and succeeds(path, "-c", "import ssl", quiet=True)),
        None,
    )


def ensure_uv():
    """uv installs in seconds, shares one cache among environments, and can fetch a Python."""
    own = TOOLS / "bin" / "uv"
    for candidate in ("uv", own):
        if succeeds(candidate, "pip", "install", "--torch-backend=cpu", "--help", quiet=True):
            return candidate
    say("installing uv into .tools")
    python = next(filter(None, map(find_python, (PINNED_PYTHON, *OTHER_PYTHONS))), sys.executable)
    make_venv = (python, "-m", "venv", "--clear", TOOLS)
    if not succeeds(*make_venv, quiet=True):
        install_packages([VENV_MODULE], "Python's venv module")
        succeeds(*make_venv)
    # uv's wheel is a plain program, so it serves even a Python that it does not claim to support.
    pip = (TOOLS / "bin" / "python", "-m", "pip", "install", "--quiet")
    if not all(
        succeeds(*pip, *what, quiet=True)
        for what in (["--upgrade", "pip"], ["--ignore-requires-python", "uv"])
    ):
        fail("cannot install uv with pip. Check the network, then run this again.")
    return own


def create_venv(uv):
    create = (uv, "venv", "--quiet", "--allow-existing", "--python")
    if succeeds(*create, find_python(PINNED_PYTHON) or PINNED_PYTHON, VENV, quiet=True):
        return
    python = next(filter(None, map(find_python, OTHER_PYTHONS)), None)
    if python is None or not succeeds(*create, python, VENV):
        fail(
            f"Spatio needs Python 3.10 to 3.13, and none could be found or fetched. Install {PINNED_PYTHON}."
        )
    say(f"Python {PINNED_PYTHON} cannot be had, so this uses {python} with unpinned versions")


def has_pinned_python():
    return (VENV / "lib" / f"python{PINNED_PYTHON}").is_dir()


def install_project(uv, extras, venv=VENV, pins=PINS):
    say(f"installing Spatio[{extras}] into {venv.name}")
    install = [uv, "pip", "install", "--quiet", "--python", venv, "--editable", f".[{extras}]"]
    install += ["--reinstall-package", "spatio-robotics"]
    install += ["--constraints", pins.relative_to(ROOT)] if has_pinned_python() else []
    # The usual torch brings several GB of CUDA libraries.
    if not succeeds("nvidia-smi", quiet=True) and succeeds(
        *install, "--torch-backend=cpu", quiet=True
    ):
        return
    if not succeeds(*install):
        fail("the installation failed, for the reason above. Run this again to resume.")


def install_ros(uv):
    """ROS's wheels restart every Python beside them, so they get an environment of their own."""
    packages = VENV / "lib" / f"python{PINNED_PYTHON}" / "site-packages"
    if platform.machine() != "x86_64" or not has_pinned_python():
        say(
            f"the ROS wheels need x86_64 and Python {PINNED_PYTHON}, so the ROS tests need a sourced ROS"
        )
        return
    say("installing ROS 2 for the tests into .venv-ros")
    created = succeeds(
        uv, "venv", "--quiet", "--allow-existing", "--python", VENV / "bin" / "python", ROS_VENV
    )
    install = (uv, "pip", "install", "--quiet", "--python", ROS_VENV, "--constraints", PINS.name)
    if not (created and succeeds(*install, "--requirements", ROS_WHEELS.relative_to(ROOT))):
        fail("the installation failed, for the reason above. Run this again to resume.")
    borrowed = ROS_VENV / packages.relative_to(VENV) / "spatio.pth"
    borrowed.write_text(f"import site; site.addsitedir({str(packages)!r})\n")


def build_interfaces(_):
    """Build ``spatio_interfaces`` into the tests' ROS."""
    if not ROS_VENV.is_dir():
        return
    if not (shutil.which("c++") and shutil.which("make")):
        install_packages([COMPILER], "a C++ compiler")
    say("building spatio_interfaces into .venv-ros")
    # The wheels' CMake files name the include folders of the machine that built them.
    for export in ROS_VENV.glob("share/*/cmake/*_pyExport.cmake"):
        text = re.sub(r'/opt/python/[^;"]*;?', "", export.read_text())
        export.unlink()  # It may be a hard link into uv's cache.
        export.write_text(text)
    cmake = ("env", f"AMENT_PREFIX_PATH={ROS_VENV}", ROS_VENV / "bin" / "cmake")
    settings = {
        "CMAKE_INSTALL_PREFIX": ROS_VENV,
        "CMAKE_PREFIX_PATH": ROS_VENV,
        "Python3_EXECUTABLE": ROS_VENV / "bin" / "python",
        "BUILD_TESTING": "OFF",
    }
    with tempfile.TemporaryDirectory() as build:
        steps = (
            ["-S", INTERFACES, "-B", build, *(f"-D{key}={to}" for key, to in settings.items())],
            ["--build", build, "--target", "install", "--parallel", os.cpu_count()],
        )
        for step in steps:
            if not (succeeds(*cmake, *step, quiet=True) or succeeds(*cmake, *step)):
                fail("spatio_interfaces did not build, for the reason above.")


def install_core(uv):
    create_venv(uv)
    install_project(uv, "arms,lerobot,lerobot-data,research")


def install_benchmark(name, uv):
    """Install the tested versions, but for those that the benchmark pins otherwise."""
    python, venv = VENV / "bin" / "python", ROOT / f".venv-{name}"
    succeeds(uv, "venv", "--quiet", "--allow-existing", "--python", python, venv)
    pins = venv / PINS.name
    lines = PINS.read_text().splitlines(keepends=True)
    pins.write_text("".join(line for line in lines if not line.startswith(("mujoco", "mink"))))
    install_project(uv, f"{name},dev", venv, pins)


def unless_current(venv, name, inputs, install):
    stamp = venv / f".spatio-{name}"
    wanted = hashlib.sha256(
        b"".join(path.read_bytes() for path in inputs) + bytes(ROOT)
    ).hexdigest()
    if not (stamp.exists() and stamp.read_text() == wanted and (venv / "bin" / "python").exists()):
        install(ensure_uv())
        if venv.is_dir():
            stamp.write_text(wanted)


def main():
    ensure_libraries()
    if "PIP_INDEX_URL" in os.environ:
        os.environ.setdefault("UV_DEFAULT_INDEX", os.environ["PIP_INDEX_URL"])
    # Even an editable install copies the launch files.
    copied = sorted(
        path for path in (ROOT / "launch").rglob("*") if path.is_file() and path.suffix != ".pyc"
    )
    project = [ROOT / "pyproject.toml", PINS]
    unless_current(VENV, "core", project + copied, install_core)
    if "--dev" in sys.argv:
        unless_current(
            VENV, "dev", project, lambda uv: install_project(uv, "dev,labelling,lmms-eval,viz")
        )
    for name in BENCHMARKS:
        if f"--{name}" in sys.argv:
            unless_current(ROOT / f".venv-{name}", name, project, partial(install_benchmark, name))
    if "--ros" in sys.argv:
        unless_current(ROS_VENV, "ros", [ROS_WHEELS, PINS], install_ros)
        sources = sorted(path for path in INTERFACES.rglob("*") if path.is_file())
        unless_current(ROS_VENV, "interfaces", [ROS_WHEELS, *sources], build_interfaces)


if __name__ == "__main__":
    main()
