"""Hold every TensorRT and CUDA name and signature that the product uses to NVIDIA's own bindings. No GPU is needed.

    python scripts/check_nvidia_bindings.py [--source CHECKOUT ...]

The tests run the product against fakes that have nothing but what it calls. This compares those fakes with NVIDIA's
compiled bindings, which it installs in a temporary folder with pip, and with the sources of the TensorRT bindings in
each checkout of github.com/NVIDIA/TensorRT. It needs x86-64 Linux and gcc.
"""

import argparse
import enum
import importlib
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

FAKES = Path(__file__).parents[1] / "tests/support/fake_nvidia"
TENSORRT = ("10.3.0", "10.13.3.9", "10.16.1.11", "11.4.0.106")
CUDA = ("12.8.0", "12.9.*", "13.*")
# The bindings declare everything as they load, and call nothing but a version. So they load against empty libraries.
ENTRY_POINTS = (
    "createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL getBuilderPluginRegistry "
    "createNvOnnxParserRefitter_INTERNAL createNvOnnxParser_INTERNAL getNvOnnxParserVersion getPluginRegistry "
    "initLibNvInferPlugins"
)

Surface = dict[str, list[str] | None]  # each dotted name, with its parameters if it can be called


def surface_of(owner: object, prefix: str = "") -> Surface:
    found: Surface = {}
    is_enum = isinstance(owner, enum.EnumMeta)
    for name, member in (owner.__members__ if is_enum else vars(owner)).items():
        imported = inspect.ismodule(member) or member is Path
        if imported or (name.startswith("_") and name not in ("__init__", "__str__")):
            continue
        parameters = inspect.signature(member).parameters if inspect.isfunction(member) else None
        found[prefix + name] = None if parameters is None else [each for each in parameters if each != "self"]
        if inspect.isclass(member):
            found |= surface_of(member, f"{prefix}{name}.")
    return found


def accepts(declared: list[tuple[str, bool]], used: list[str]) -> bool:
    """`declared` is each parameter's name, and whether it has a default."""
    return [name for name, _ in declared[: len(used)]] == used and all(default for _, default in declared[len(used) :])


def overloads(function: object) -> list[list[tuple[str, bool]]]:
    """pybind11 writes its signatures in the docstring, and Cython keeps real ones."""
    lines = re.findall(r"\w+\(self: [\w.]+(.*)\) -> ", function.__doc__ or "")
    if lines:
        return [[(each.split(":")[0], " = " in each) for each in re.split(r", (?=\w+: )", line)[1:]] for line in lines]
    return [[(each.name, each.default is not each.empty) for each in inspect.signature(function).parameters.values()]]


def compare_module(module: str, surface: Surface) -> list[str]:
    faults = []
    for name, used in surface.items():
        member = importlib.import_module(module)
        try:
            for part in name.split("."):
                member = getattr(member, part)
        except AttributeError:
            faults.append(f"{name} does not exist")
            continue
        if used is not None and not any(accepts(declared, used) for declared in overloads(member)):
            faults.append(f"{name} takes {overloads(member)}, and we give {used}")
    return faults


def compare_source(checkout: Path, surface: Surface) -> list[str]:
    text = "\n".join(path.read_text() for path in sorted((checkout / "python/src").rglob("*.cpp")))
    faults = []
    for name, used in surface.items():
        *owners, last = name.split(".")
        owner = last if not owners or any(other.startswith(f"{name}.") for other in surface) else owners[-1]
        # A class runs from its quoted name to the end of its statement, and each of its members from its dot.
        bodies = re.findall(rf'py::(?:class|enum)_<[^;"]*"{owner}",.*?\);\n(?! {{8}})', text, re.S)
        members = re.split(r"\.(?=def|value)", " ".join(bodies))
        mark = "py::init" if last == "__init__" else f'"{last}"'
        candidates = [member for member in members if mark in member]
        declared = [[(n, bool(d)) for n, d in re.findall(r'"(\w+)"(?:_a|\))( =)?', c)] for c in candidates]
        if not candidates or (used is not None and not any(accepts(each, used) for each in declared)):
            faults.append(f"{name} is declared as {declared}, and we give {used}")
    return faults


def compare_wheel(requirement: str, module: str, surface: Surface) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "install", "-qq", "--target", folder, requirement], check=True)
        if module == "tensorrt_bindings":
            major = requirement.partition("==")[2].partition(".")[0]
            code = "".join(f"int {name}(void) {{ return 0; }}\n" for name in ENTRY_POINTS.split())
            for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
                command = ["gcc", "-shared", "-x", "c", "-", "-o", f"{folder}/lib{library}.so.{major}"]
                subprocess.run(command, input=code, text=True, check=True)
        environment = os.environ | {"PYTHONPATH": folder, "LD_LIBRARY_PATH": folder}
        command = [sys.executable, "-S", __file__, "--compare", module, json.dumps(surface)]
        return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", type=Path, action="append", default=[], metavar="CHECKOUT")
    parser.add_argument("--compare", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.compare:
        print(json.dumps(compare_module(options.compare[0], json.loads(options.compare[1]))))
        return
    sys.path.insert(0, str(FAKES))
    tensorrt, cuda = (surface_of(importlib.import_module(name)) for name in ("tensorrt", "cuda.bindings.runtime"))
    cuda |= dict.fromkeys(f"cudaDeviceProp.{field}" for field in ("name", "major", "minor"))
    wheels = [(f"tensorrt-cu12-bindings=={version}", "tensorrt_bindings", tensorrt) for version in TENSORRT]
    wheels += [(f"cuda-bindings=={version}", "cuda.bindings.runtime", cuda) for version in CUDA]
    results = [(wheel[0], len(wheel[2]), compare_wheel(*wheel)) for wheel in wheels]
    results += [(checkout, len(tensorrt), compare_source(checkout, tensorrt)) for checkout in options.source]
    for name, count, faults in results:
        print(f"{name}: {count - len(faults)} of {count} names agree", *faults, sep="\n  ")
    sys.exit(any(faults for _, _, faults in results))


if __name__ == "__main__":
    main()
