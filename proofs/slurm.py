"""A real Slurm with one node, for the length of one proof. It runs inside `scripts/isolated`."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from proofs.runs import ProofError
from proofs.stacks import UnavailableError

CONFIGURATION = """\
ClusterName=proof
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost CPUs=4
PartitionName=all Nodes=localhost Default=YES
"""


@contextmanager
def cluster() -> Iterator[None]:
    path = f"{os.environ['PATH']}:/usr/sbin"
    programs = [shutil.which(name, path=path) for name in ("slurmctld", "slurmd")]
    if None in programs:
        raise UnavailableError("it needs Slurm: Debian's slurmctld, slurmd and slurm-client")
    # Slurm resolves names only where there is an address besides 127.0.0.1. 0x8916 is SIOCSIFADDR.
    address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
    if socket.if_nameindex() == [(1, "lo")]:
        fcntl.ioctl(socket.socket(), 0x8916, address)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "slurm.conf")
        file.write_text(CONFIGURATION.format(folder=folder))
        os.environ["SLURM_CONF"] = str(file)
        daemons = [subprocess.Popen([str(program), "-D"]) for program in programs]
        try:
            _wait_for_node()
            yield
        finally:
            for daemon in daemons:
                daemon.terminate()


def _wait_for_node() -> None:
    for _ in range(30):
        command = ["sinfo", "--noheader", "--format=%T"]
        if subprocess.run(command, capture_output=True, check=False).stdout.strip() == b"idle":
            return
        time.sleep(1)
    raise ProofError("Slurm's node did not come up")
