"""Install each peer into a virtual environment of its own, since their requirements conflict.

python benchmarks/speed/install_peers.py DIR [PEER ...]
"""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

# The arguments of each `pip install`, in turn.
PEERS = {
    "jax": ["jax gymnax"],
    "smpybandits": ["SMPyBandits scipy<1.14"],
    "river": ["river"],
    "rlberry": [
        "--no-deps rlberry==0.7.3 rlberry-scool==0.7.3",
        "gymnasium<0.30 numpy<2 scipy pandas matplotlib dill tqdm docopt pyyaml numba pygame-ce "
        "multimethod adastop",
    ],
    "statisticalrl": ["statisticalrl"],
    "rlexplore": ["--no-deps rllte-core==1.0.1 termcolor pynvml nvidia-ml-py"],
}


def interpreter(folder, peer):
    return Path(folder, peer, "Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(folder, peer):
    venv.create(Path(folder, peer), with_pip=True)
    pip = [interpreter(folder, peer), "-m", "pip", "install", "--quiet", "--no-compile"]
    for arguments in PEERS[peer]:
        subprocess.run([*pip, *arguments.split()], check=True)
    if peer == "rlexplore":  # It borrows this environment's torch, so that both use the same.
        packages = sysconfig.get_path("purelib", "venv", {"base": str(Path(folder, peer))})
        Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= PEERS.keys():
        sys.exit(f"{__doc__}\nThe peers are {', '.join(PEERS)}.")
    for name in sys.argv[2:] or PEERS:
        install(sys.argv[1], name)
