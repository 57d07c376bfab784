"""Each fuzzer's first inputs. All are made here, from what the other suites and the docs use."""
import gzip
import json
import re
import struct
import subprocess
import sys
from dataclasses import replace

from support import made_frames as made
from support.capture import pcap_records
from support.needs import ROOT

sys.path.append(str(ROOT / "tests/doctor"))

import pcie_machines  # noqa: E402
import rdma_pastes  # noqa: E402
import test_capture_formats  # noqa: E402
import test_inputs  # noqa: E402
import test_pcie_ltssm  # noqa: E402
import test_pcie_rules  # noqa: E402

RECORDINGS = sorted(ROOT.glob("tests/wire/captures/*.pcap"))
GID = "00000000000000000000ffffc0000201"
START = 0xFFFFFE  # the first PSN of tests/transport/scripted.h
IPV4_BTH_AT, MAD_BYTES = 42, 256


def records(*items):
    return b"".join(struct.pack(">H", len(item)) + item for item in items)


def frames():
    yield from (frame for path in RECORDINGS for frame in list(pcap_records(path))[:8])
    packet = made.write(1, 256)[0].transport() + bytes(4)
    yield struct.pack(">BBHHH", 0, 2, 2, (8 + len(packet)) // 4, 1) + packet + bytes(2)
    yield made.ethernet(struct.pack(">HHBBH", 1, 0x800, 6, 4, 1) + made.mac(1)
                        + bytes([192, 0, 2, 1, 0, 0, 0, 0, 0, 0, 192, 0, 2, 2]), 0x806)
    yield made.ethernet(made.ipv4(bytes.fromhex("0800f7ff00000000"), 1))


def packets():
    def part(opcode, number, size=0, **fields):
        bytes_ = made.Packet(opcode, START + number, size, address=0x10000, **fields).transport()
        return bytes_.replace(struct.pack(">I", 0x77), bytes(4))  # 0 stands for the right key

    for conversation in (
            [part(made.WRITE_FIRST, 0, 256, length=300), part(made.WRITE_LAST, 1, 44)],
            [part(made.SEND_FIRST, 0, 256), part(made.SEND_LAST, 1, 9), part(made.SEND_ONLY, 2)],
            [part(made.READ, 0, length=600), part(made.READ, 0, length=600)],
            [part(made.FETCH_ADD, 0), part(made.FETCH_ADD, 0)],
            [part(made.ACK, 0), part(made.RESPONSE_FIRST, 1, 256), part(made.ACK, 2, syndrome=96)]):
        yield b"\0" + records(*conversation)
    yield b"\1" + records(part(0x20 | made.SEND_ONLY, 0, 16))
    yield b"\2" + records(part(0x60 | made.SEND_ONLY, 0)[:12] + struct.pack(">III", 0x1111, 77, 0))


def cm_messages():
    rping = pcap_records(ROOT / "tests/wire/captures/rping.pcap")
    recorded = [frame[-4 - MAD_BYTES:-4] for frame in rping
                if frame[IPV4_BTH_AT + 5:IPV4_BTH_AT + 8] == b"\0\0\1"]
    yield records(*recorded)
    yield from (records(recorded[0][:17] + bytes([kind]) + recorded[0][18:])
                for kind in range(0x10, 0x19))


def card_deeds():
    mailbox, command, register, wqe, packet = range(5)
    last, rc_qp, ud_qp = 64, 72, 73
    opcodes = re.findall(r"0x\w{3}\b", (ROOT / "src/hca/driver/mlx4/opcodes.h").read_text())
    for moment in range(1, 45):
        yield records(bytes([moment, mailbox, 0, 0]) + bytes(63) + b"\1")
    for opcode, number in zip(opcodes * 2, [rc_qp, 1, 129, 17, ud_qp] * len(opcodes)):
        yield records(struct.pack(">BBHBBIQ64x", last, command, int(opcode, 0), 0, 1, number, 0))
    for space, offset, value in (0, 4, 2), (1, 0x80698, 0xA00031), (2, 0x80020, 0x12000081):
        yield records(*(struct.pack(">BBB3xII4x", last, register, space, offset + at, value)
                        for at in (0, 4)))
    yield from (records(bytes([last, wqe, qp, opcode]) + bytes(66))
                for qp, opcode in ((0, 0), (0, 1), (0, 2), (1, 0)))
    for opcode in made.SEND_ONLY, made.WRITE_FIRST, made.READ, made.FETCH_ADD, made.ACK:
        request = made.Packet(opcode, 0, 0 if opcode > made.WRITE_FIRST else 64).transport()
        yield records(struct.pack(">4B3H", last, packet, 0, 2, 1, 0, 2)
                      + request[:5] + bytes([0, 0, rc_qp]) + request[8:])
    smp = bytes.fromhex("f002ffff 0000ffff 6400ffff") + bytes(16) + bytes.fromhex("01810102 0101")
    yield records(bytes([last, packet]) + smp.ljust(28 + MAD_BYTES, b"\0"))


def scripts():
    for file in sorted(ROOT.glob("checks/*/*.check")):
        yield from ("check " + text for text in file.read_text().split("\ncheck ")[1::3])


def settings():
    yield "[profile]\nlatency = 1.5 us\nlatency-goal=900ns\ngoodput: 98 Gb/s ; c\nloss = 0.1%\n"
    yield ("[target]\nname = \"core\"\nip = 192.0.2.2\nmtu = 1024\ncan = write, serve-read\n"
           "qp = 2\nour-qp = 3\npsn = 0x10\nour-psn = 0\nstart = true\nmemory = 4096\naddr = 0\n"
           "rkey = 1\ntakes = mtu offset\npayload = counter32le\nsoftware = no\n")


def boards():
    yield from (path.read_text() for path in sorted(ROOT.glob("examples/boards/*.ini")))


def controllers():
    yield (ROOT / "examples/base-stations/board.ini").read_text()
    yield ("icm = 4G, 0x1000000\ndata = 0, 1 GiB\nrelay = no\ncommand-timeout = 2s\n"
           "bars = 0x80000000, 32M\nroot-write = 0x148, 1\nmax-payload = 256\n"
           "[card]\nmodel = connectx2\nreserved-qps = 128\nerror-buffer = 0x1f020\n")


def budgets():
    yield "line=25Gb/s,mtu=1500,size=5000,op=read,width=64,clock=390.625,ddr4=none,pcie=gen3x4"
    yield "size=1MiB,outstanding=1,memory-latency=1.5us,path-latency=400ns,ddr4=2400"


def words():
    yield from ("drop=1%,rx:corrupt=@7,delay=5%:2ms", "2.5ms", "0.1%", "2001:db8::1", "192.0.2.1",
                "up:ber=3:1e-6:16@20ms+1ms/5ms,skew=3:12ns", "partner=io+mem,bad-crc=all",
                "burst=all:64:0.1@1min,eq-fail=32:2,max-width=x8,sleep@20ms+1ms",
                "access=pci:3b:00.0/2\ncore=ernic-3.1\ncore-at=0x40000\nmac=02:00:00:00:00:01",
                "address=192.0.2.9\nmtu=1024\nfec=off\nlink-timeout=3s\nreload=true")


def commands():
    work = "qp=1 at=64 len=8"
    for line in ("hello", "counters", "fill at=1 len=99 seed=1 xor=255", "peek at=8",
                 "verify at=0 len=100 seed=9 head=4 tail=6", "poke at=8 value=0x10",
                 f"post {work} id=1 op=cmp-swap raddr=0 rkey=1 value=1 compare=2",
                 f"post {work} id=1 op=write-imm raddr=0 rkey=1 imm=2 bad-lkey=1",
                 f"recv {work} id=2", "region qp=1 lacks=read", "revoke qp=1", "window qp=1",
                 f"listen qp=1 gid={GID} closed=1 private=1", f"dial qp=1 gid={GID} port=1",
                 "hangup qp=1", f"ping {work} limit=1000 time=10 most=5", f"echo {work} limit=1000",
                 f"stream {work} op=read depth=4 limit=1000 raddr=0 rkey=1 most=9"):
        yield (f"1 create type=rc\n2 connect qp=1 gid={GID} peer=5 psn=1 peer-psn=2 mtu=256 retry=1"
               f"\n3 {line}\n4 poll qp=1 wait=1\n5 destroy qp=1\n")


def replies():
    yield (f"boot\r\n$ @lr 1 ok version=1 can=rc,write gid={GID} mtu=4096 memory=0x1000 reads=4\n"
           "@lr 2 ok sent=1 received=2 bad-icrc=0\n@lr 3 unsupported no\n@lr 4 error it broke\n")


def rdma_text():
    yield from (case.text for case in rdma_pastes.CASES.values())


def pcie_text():
    for case in *test_pcie_rules.DUMPS.values(), *test_pcie_rules.OTHERS.values():
        yield case[0]
    for case in list(test_pcie_rules.DUMPS.values())[::4]:
        yield subprocess.run(["lspci", "-vvv", "-D", "-F", "/dev/stdin"], input=case[0], text=True,
                             capture_output=True, check=True).stdout


def traces():
    for case in test_pcie_ltssm.TRACES.values():
        yield from (pcie_machines.vcd(case[0]), pcie_machines.ila(case[0]))
    yield from test_pcie_ltssm.STUCK.values()
    yield from (case[0] for case in test_pcie_ltssm.LOGS.values())


def captures():
    small = [replace(packet, size=min(packet.size, 256)).frame()
             for packet in test_capture_formats.LOSSY]
    yield from (made.pcap(list(pcap_records(path))[:12], snap=400) for path in RECORDINGS)
    yield from (made.section(made.ETHERNET, small, order) for order in "<>")
    for link_type, wrap in test_capture_formats.WRAPPINGS.values():
        yield made.pcap([wrap(frame) for frame in small], link_type)
    yield gzip.compress(test_inputs.tar("a", made.pcap(small)), mtime=0)


def peers():
    for qp in b"000011", b"-00011":
        keys = b"0000:0010:%b:abcdef:00001234:00007f0000001000:%b00000000:\0" % (qp, b"00:" * 16)
        yield (struct.pack(">B16sII2s", 0, b"6.06", 4096, 64, b"3") + keys * 4 + bytes(40) + keys
               + b"done\0")
    yield b"\1" + b"".join(struct.pack("IIq", ord(kind), len(body), 9) + body for kind, body in (
        ("h", struct.pack("4I", 1, 100000, 1, 0)), ("f", bytes(60)), ("l", b"@lr 1 ok"), ("s", b""),
        ("b", b"tvalid fell"), ("s", b"")))
    yield ("\2xsdb% @lr 0 ok\r\n@lr 1 ok 0x1f\n@lr 2 ok\n@lr 3 ok 1 ffffffff\n@lr 4 ok\n"
           "@lr 5 error no cable\n")


def guest_accesses():
    def message(kind, form, *fields):
        return struct.pack("iQ", kind, struct.calcsize(form)) + struct.pack(form, *fields)

    memory_map, config_write, config_read, bar_write, bar_read = 0, 2, 3, 4, 5
    registers, uars = 0x80000000, 0x90000000
    enumeration = message(memory_map, "192x") + b"".join(
        message(config_write, "3I", offset, value, 4)
        for offset, value in ((0x10, registers), (0x18, uars), (4, 6)))
    for address in registers + 0x80698, registers + 0xF0010, registers + 0x7C000, uars + 0x80014:
        yield (enumeration + message(bar_write, "QQI", address, 0x0400A000, 4)
               + message(bar_read, "QQI", address, 0, 8) + message(config_read, "3I", 0x34, 0, 1))


def flits():
    for choice in range(8, 16):
        for protocol_id in b"\x55\x55", b"\xcc\xcc", b"\xff\xff":
            yield bytes([choice]) + records(*(protocol_id + bytes([first]) + bytes(65)
                                              for first in (1, 0, 0)))
    yield b"\x08" + records(bytes(256), b"\x80" + bytes(255), bytes(64), bytes(66))


def flit_lines():
    yield "# a comment\r\n" + "00" * 64 + "\n{" + "0x1, " * 66 + "} // another\n" + "55:" * 68


def mesh_reports():
    names = ["n1", "n2", "n3", "n4"]
    for where in ({"place": "host", "host": "n1", "direction": "send"}, {"place": "widespread"},
                  {"place": "boundary", "hosts": names[:2], "peers": names[2:]}):
        yield "\0".join(json.dumps({
            "format": 1, "setup": {"traffic": str(value)},
            "hosts": [{"host": name, "kind": "adapter", "mtu": value} for name in names],
            "findings": [{"id": "loss", "severity": severity, "where": where, "evidence": ["e"]}],
            "matrices": [{"id": figure, "rows": [[None, 9, 9, 9]] * 3 + [[value] * 4]}
                         for figure in ("goodput", "write-latency")],
        }) for value, severity in ((9, "note"), (1, "fault")))


# For each run: its program, and its seeds.
RUNS = {
    "agent": ("agent", commands),
    "board": ("board", boards),
    "budget": ("budget", budgets),
    "captures": ("doctor", captures),
    "card": ("card", card_deeds),
    "cm": ("cm", cm_messages),
    "controller": ("controller", controllers),
    "firmware": ("firmware", commands),
    "flit-lines": ("flit_lines", flit_lines),
    "flits": ("flits", flits),
    "frame": ("frame", frames),
    "mesh-report": ("mesh_report", mesh_reports),
    "pcie-text": ("doctor", pcie_text),
    "peer": ("peer", peers),
    "qemu": ("qemu", guest_accesses),
    "rdma-text": ("doctor", rdma_text),
    "replies": ("replies", replies),
    "script": ("script", scripts),
    "settings": ("settings", settings),
    "traces": ("doctor", traces),
    "transport": ("transport", packets),
    "words": ("words", words),
}
