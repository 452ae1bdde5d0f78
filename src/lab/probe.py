"""Describes a kernel's environment. The extension sends this file to the kernel as text.

It uses the standard library alone and runs on Python 3.6. It never imports a framework, since
that would itself cause several of the pitfalls.
"""

import importlib.util
import os
import re
import sys
from typing import Any, Dict, Optional

# For each package: its module, and the distributions that provide it.
PACKAGES = {
    "tensorflow": ("tensorflow", r"tensorflow(_(cpu|gpu|macos|intel|rocm))?|tf_nightly"),
    "keras": ("keras", r"keras(_nightly)?"),
    "tf-keras": ("tf_keras", r"tf_keras(_nightly)?"),
    "ray": ("ray", r"ray"),
    "horovod": ("horovod", r"horovod"),
    "tensor2tensor": ("tensor2tensor", r"tensor2tensor"),
}
PLATFORMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}


def installed_versions() -> Dict[str, str]:
    """Read versions from the names of metadata folders; `importlib.metadata` needs Python 3.8."""
    versions: Dict[str, str] = {}
    for folder in sys.path:
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            match = re.fullmatch(r"([\w.]+)-(\d[^-]*?)(-py.*)?\.(dist|egg)-info", entry)
            if match:
                versions.setdefault(match.group(1).lower(), match.group(2))
    return versions


def describe() -> Dict[str, Any]:
    """Return the environment. A package is None if absent, and left out if that is unknown."""
    installed = installed_versions()
    packages: Dict[str, Optional[str]] = {}
    for name, (module, distribution) in PACKAGES.items():
        # What is loaded counts, not what was installed since. `vars` wakes no lazy loader.
        loaded = sys.modules.get(module)
        version = vars(loaded).get("__version__") if loaded is not None else None
        if not isinstance(version, str):
            found = [installed[each] for each in installed if re.fullmatch(distribution, each)]
            version = found[0] if found else None
        if version is not None or (loaded is None and importlib.util.find_spec(module) is None):
            packages[name] = version
    return {"packages": packages, "platform": PLATFORMS.get(sys.platform)}


class Answer:
    """IPython sends this back as JSON."""

    def __init__(self, content: Dict[str, Any]) -> None:
        self.content = content

    def _repr_json_(self) -> Dict[str, Any]:
        return self.content


def probe(last_request: Optional[Dict[str, Any]]) -> Answer:
    """Answer the extension. `last_request` is the header of the user's last execution."""
    content: Dict[str, Any] = {}
    try:
        content["environment"] = describe()
        shell = sys.modules["IPython"].get_ipython()
        content["nextExecutionCount"] = shell.execution_count
        if last_request:
            # Output of threads and workers goes to the latest request, which is now the probe.
            shell.set_parent({"header": last_request})
    except Exception as error:  # An exception would be left in the user's `sys.last_value`.
        content["error"] = repr(error)
    return Answer(content)
