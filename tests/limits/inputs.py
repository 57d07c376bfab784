"""Inputs of any size: those that have a limit, and those that are streamed."""
import gzip
import io
import struct
import sys
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass

from support import made_frames as made
from support.commands import LINK_UP
from support.needs import ROOT

sys.path.append(str(ROOT / "tests/doctor"))

from rdma_pastes import CASES, prompt  # noqa: E402

MIB = 1 << 20
USAGE, UNKNOWN = 2, 3


@dataclass
class Input:
    words: str  # after "linkrig". FILE holds the input, or else it stands in the place of {}
    make: Callable
    size: int  # the largest that is taken; if there is no limit, a large one
    refusal: str = ""
    status: int = USAGE
    past: int = 0  # a size that is refused, where the limit is on something else than `size`

    def argv(self, folder, size):
        data = self.make(size)
        if "{}" in self.words:
            return self.words.format(data).split()
        (folder / "FILE").write_bytes(data.encode() if isinstance(data, str) else data)
        return self.words.split()


def each(line, head="", tail=""):
    return lambda count: head + "".join(line.format(n) for n in range(count)) + tail


def padded(text, filler="\n"):
    return lambda size: text + filler * (size - len(text))


def loops(depth):
    return each("for v{} in 1\n", "check a/b\n", "quiet\n" + "end\n" * depth)(depth)


def nested(depth):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a", nested(depth - 1) if depth > 1 else LINK_UP)
    return out.getvalue()


def members(count):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in range(count):
            member = tarfile.TarInfo(f"node{n}/dmesg")
            member.size = len(LINK_UP)
            archive.addfile(member, io.BytesIO(LINK_UP.encode()))
    return gzip.compress(out.getvalue(), 1)


def flows(count):
    frame = made.Packet(made.SEND_ONLY, 0).frame()
    qp_at = 47
    return made.pcap([frame[:qp_at] + n.to_bytes(3, "big") + frame[qp_at + 3:]
                      for n in range(2, count + 2)], snap=54)


def lossy_flow(count):
    """Every tenth message is lost, draws a NAK, and comes again."""
    def message(psn):
        again = [made.Packet(made.SEND_ONLY, psn + 1), made.ack(psn, 0x60)] * (psn % 10 == 5)
        return [*again, made.Packet(made.SEND_ONLY, psn), made.ack(psn)]
    return made.pcap([packet for psn in range(count) for packet in message(psn)])


def functions(count):
    rows = "".join(f"{at:02x}:" + " 11" * 16 + "\n" for at in range(0, 64, 16))
    return each("{:04x}:00:00.0 Ethernet controller: Device 1111:1111\n" + rows + "\n")(count)


def cluster(*cases):
    """Each host has all of these pastes."""
    text = "".join(CASES[case].text for case in cases)
    return lambda count: "".join(prompt(f"node{n}", "look") + text.replace("root@", f"root@n{n}")
                                 for n in range(count))


def nameless_hosts(count):
    """As a loop of `ssh HOST ibstat` prints them. Every other port is down."""
    return "".join(f"CA 'mlx5_0'\n\tPort 1:\n\t\tState: {'Down' if n % 2 else 'Active'}\n"
                   for n in range(count))


def waveform(signals, changes=1):
    return (each("$var wire 6 t{0} link{0}_ltssm $end\n", "$timescale 1 us $end\n")(signals)
            + each("#{0}0\nb10001 t0\n#{0}5\nb1101 t0\n", "$enddefinitions $end\n")(changes))


def pcapng_block(size):
    return made.section(1, []) + struct.pack("<II", 0xBAD, size) + bytes(size - 12) \
        + struct.pack("<I", size)


CHECKS, DOCTOR, FLITS = "test --list FILE", "doctor FILE", "cxl decode FILE"
FLIT = "00" * 66 + "\n"

# By the first cell of each row of docs/limits.md.
LIMITED = {
    "A profile, target or board file": Input(
        "test --profile FILE --list", padded("loss = 0%"), MIB, "at most 1 MiB"),
    "A line of one": Input(
        "test --profile FILE --list", padded("loss = 0% #", "x"), 2047, "at most 2047 bytes"),
    "A file of checks": Input(CHECKS, padded("check a/b\nquiet"), MIB, "at most 1 MiB"),
    "Checks in a run": Input(CHECKS, each("check a/c{}\nquiet\n"), 4096, "at most 4096 checks"),
    "Steps in a check": Input(CHECKS, each("quiet\n", "check a/b\n"), 4096, "at most 4096 steps"),
    "Variables in a check": Input(
        CHECKS, each("let v{} = 1\n", "check a/b\n", "quiet\n"), 16, "at most 16 var"),
    "Loops inside each other": Input(CHECKS, loops, 4, "at most 4 deep"),
    "Brackets inside each other": Input(
        CHECKS, lambda n: f"check a/b\nlet v = {'(' * n}1{')' * n}\nquiet", 16, "at most 16 deep"),
    "`--only` or `--skip`": Input("test --list {}", each("--only data/ "), 64, "at most 64 times"),
    "Faults in each direction": Input(
        "run --fault {} true", lambda n: ",".join(["drop=1%"] * n), 32, "at most 32 rules", 125),
    "Archives inside each other": Input(DOCTOR, nested, 3, "more than 3 archives"),
    "All that doctor keeps": Input(DOCTOR, functions, 10000, "MiB of facts", UNKNOWN, past=65536),
    "Devices, ports and interfaces": Input(
        DOCTOR, each("CA 'mlx5_{}'\n"), 8192, "limit of 8192", UNKNOWN),
    "Runs of perftest": Input(
        DOCTOR, each("    RDMA_Write BW Test\n"), 2048, "limit of 2048", UNKNOWN),
    "Signals of link training in a trace": Input(DOCTOR, waveform, 96, "more than 96", UNKNOWN),
    "Flows in a capture": Input(DOCTOR, flows, 100000, "the first 100000", UNKNOWN),
    "A captured frame": Input(
        DOCTOR, lambda n: made.pcap([bytes(n)], snap=MIB), 262144, "limit is 262144", UNKNOWN),
    "A block of pcapng": Input(
        DOCTOR, lambda n: pcapng_block(n - n % 4), MIB, "to 1048576", UNKNOWN, past=MIB + 4),
    "Interfaces in a capture": Input(
        DOCTOR, lambda n: made.section(1, []) + made.block(1, bytes(8)) * (n - 1), 1024,
        "more than 1024 interfaces", UNKNOWN),
    "Flits in a file": Input(FLITS, each(FLIT), 100000, "more than 100000 flits"),
    "Lines in that file": Input(FLITS, each("\n"), 1000000, "more than 1000000 lines"),
    "One of those lines": Input(FLITS, padded(FLIT.strip(), " "), 4095, "too long"),
    "Faults of a CXL link": Input(
        "cxl train --flits 0 {}", each("--fault reversed "), 32, "at most 32"),
}

AER = ("[{0}.0] pcieport 0000:00:01.0: AER: Corrected error received: 0000:{1}.0\n"
       "[{0}.0] nvme 0000:{1}.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, "
       "(Receiver ID)\n[{0}.0] nvme 0000:{1}.0:    [ 0] RxErr\n")

STREAMED = {
    "a log of one device": Input(DOCTOR, each(AER.replace("{1}", "01:00")), 50000),
    "a log of many devices": Input(DOCTOR, each(LINK_UP.replace("0000:", "{0:04x}:")), 4000),
    "a log of many hosts": Input(DOCTOR, each("Jan  1 00:00:00 node{} kernel: " + LINK_UP), 4000),
    "an archive of many hosts": Input(DOCTOR, members, 4000),
    "ports that are down": Input(
        DOCTOR, each("CA 'mlx5_{}'\n\tPort 1:\n\t\tState: Down\n"), 4000),
    "hosts with no names": Input(DOCTOR, nameless_hosts, 4000),
    "a cluster's spare ports": Input(DOCTOR, cluster("spare-port-is-used"), 2000),
    "a cluster's subnets": Input(DOCTOR, cluster("mtu-by-subnet"), 2000),
    "a cluster's GIDs": Input(DOCTOR, cluster("gid-v1", "gid-nccl"), 2000),
    "a cluster's slow runs": Input(
        DOCTOR, cluster("numa", "interrupts-far", "module-missing", "locked-memory"), 2000),
    "a capture with losses": Input(DOCTOR, lossy_flow, 50000),
    "a waveform": Input(DOCTOR, lambda n: waveform(1, n), 100000),
    "the traffic of a CXL link": Input("cxl train --flits {}", str, 100000),
}
