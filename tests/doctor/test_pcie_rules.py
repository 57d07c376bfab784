"""Each PCIe and CXL rule, on evidence made up for it."""
import re
import struct

import pytest
from pcie_machines import (AUTONOMOUS, CACHE, CXL, CXL_MEMORY, DEVICE, DISPLAY, DOWNSTREAM,
                           ENDPOINT, INTEGRATED, IO, MEM, NETWORK, PORT, ROOT, TRAINING, UPSTREAM,
                           aer, cachemem, cxl_link, dump, link, rows, space, stock_lspci)
from test_rdma_rules import assert_survives_mess

from support.doctor import diagnose
from support.needs import need
from support.process import run

RX_ERROR, BAD_TLP, REPLAY_TIMEOUT = 1, 1 << 6, 1 << 12
SURPRISE_DOWN, COMPLETION_TIMEOUT, MALFORMED, UNSUPPORTED = 1 << 5, 1 << 14, 1 << 18, 1 << 20
FATAL, NON_FATAL = "Uncorrectable (Fatal)", "Uncorrected (Non-Fatal)"
NO_CXL = (CXL, CXL, 0, 0)
LEAF, BEHIND = "0000:02:00.0", "0000:03:00.0"


def empty_port(**registers):
    return dump({PORT: space(ROOT, "16x16", "2.5x0", below=1, **{"status": 0, **registers})})


def switch(uplink="16x16", at_root=None, at_leaf=None):
    return dump({PORT: space(ROOT, uplink, below=1, **at_root or {}),
                 DEVICE: space(UPSTREAM, uplink, below=2),
                 LEAF: space(DOWNSTREAM, "16x16", below=3, **at_leaf or {}),
                 BEHIND: space(ENDPOINT, "16x16")})


def idle_switch(*classes):
    """At 2.5 GT/s, with a device of each class below it."""
    functions = {PORT: space(ROOT, "16x16", "2.5x16", below=1),
                 DEVICE: space(UPSTREAM, "16x16", "2.5x16", below=2)}
    for n, klass in enumerate(classes):
        functions[f"02:0{n}.0"] = space(DOWNSTREAM, "16x16", below=3 + n)
        functions[f"0{3 + n}:00.0"] = space(ENDPOINT, "16x16", klass=klass)
    return dump(functions)


def slot(width):
    return (f"System Slot Information\n\tDesignation: J7\n\tType: x{width} PCI Express 4\n"
            f"\tBus Address: {PORT}\n")


def hotplug(*events):
    return "".join(f"[{time:8}.000000] pcieport {PORT}: pciehp: Slot(3): {event}\n"
                   for time, event in enumerate(events))


def margins(receiver, *grades, extra=""):
    return f"Link 0:1.0 -> 1:0.0:\n{extra}" + "".join(
        f"Rx({receiver}) Lane {lane:2}: {grade}\t (W 31.2% UI - 19.53ps, H  52.1 mV)\n"
        for lane, grade in enumerate(grades))


def sysfs(path, **values):
    return "".join(f"/sys/devices/pci0000:00/{path}/{name}:{value}\n"
                   for name, value in values.items())


def with_byte(data, offset, value):
    data[offset] = value
    return data


# Evidence that stock lspci can show too: the first finding's severity, id, layer and lane, and
# words from it. A healthy case has only the evidence.
DUMPS = {
    "healthy": (link(),),
    "healthy-cxl": (cxl_link(),),
    "healthy-switch": (switch(),),
    "smaller-card": (link(device="8x4", runs="8x4"),),
    "empty-slot": (empty_port(sltsta=0),),
    "probed-function": (link(ue=UNSUPPORTED),),
    "masked-surprise-down": (link(at_port={"ue": SURPRISE_DOWN, "ue_mask": SURPRISE_DOWN}),),
    "lost-lanes": (link(runs="16x4"), "fault pcie/width physical", "lanes 4 to 7", "lanes 8 to 11"),
    "lost-lane-named": (link(runs="16x8", at_port={"lanes": 1 << 11}),
                        "fault pcie/width physical 11", "from device to host"),
    "narrow-port": (link(port="16x4", runs="16x4"), "note pcie/narrow-port physical", "only x4"),
    "bifurcated": (link(port="16x8", runs="16x8") + dump({"00:01.1": space(ROOT, "16x8", below=9)}),
                   "note pcie/narrow-port physical", "probably bifurcated"),
    "slow-port": (link(port="8x16", runs="8x16"), "note pcie/slow-port physical", "only 8"),
    "slow": (link(runs="5x16"), "fault pcie/speed physical", "both ends can do 16"),
    "equalization": (link(runs="5x16", at_port={"lnksta2": 0b00110}),
                     "fault pcie/speed physical", "8 GT/s did not get through phase 2"),
    "held-back": (link(runs="5x16", at_port={"target": 2}), "note pcie/target-speed physical"),
    "idle-gpu": (link(runs="2.5x16", klass=DISPLAY), "note pcie/idle physical", "GPU"),
    "device-holds-back": (link(runs="2.5x16", target=1), "warning pcie/target-speed physical"),
    "phases-skipped": (link(runs="2.5x16", klass=DISPLAY, lnksta2=0b00110),
                       "note pcie/idle physical"),
    "gpu-with-its-switch": (idle_switch(DISPLAY, 0x0403), "note pcie/idle physical"),
    "gpu-beside-a-nic": (idle_switch(DISPLAY, NETWORK), "fault pcie/speed physical"),
    "gpus-on-a-switch": (idle_switch(DISPLAY, DISPLAY), "fault pcie/speed physical"),
    "autonomous": (link(runs="2.5x16", at_port={"status": 0x2000 | AUTONOMOUS}),
                   "warning pcie/idle physical", "ABWMgmt"),
    "asleep": (link(runs="2.5x1", power=3), "note pcie/idle physical", "low-power"),
    "narrow-gpu": (link(runs="16x2", klass=DISPLAY), "fault pcie/width physical"),
    "narrow-idle-gpu": (link(runs="2.5x2", klass=DISPLAY), "warning pcie/width physical", "idle"),
    "bottleneck": (switch("8x4"), "note pcie/bottleneck physical", BEHIND, "8 GT/s x4"),
    "lane-to-device": (link(lanes=1 << 3, ce=RX_ERROR, at_port={"ce": REPLAY_TIMEOUT}),
                       "warning pcie/signal physical 3", "from host to device", "echoes"),
    "crossed-lanes": (link(lanes=1 << 13, at_port={"lanes": 1 << 2}),
                      "warning pcie/signal physical 2", "both directions"),
    "two-lanes": (link(lanes=0b1001), "warning pcie/signal physical", "lanes 0 and 3"),
    "training-residue": (link(lanes=0xffff), "note pcie/signal physical", "no other error"),
    "replays-alone": (link(ce=REPLAY_TIMEOUT), "warning pcie/signal link", "cannot tell"),
    "still-training": (empty_port(status=TRAINING), "fault pcie/link-down physical"),
    "presence-alone": (empty_port(), "warning pcie/link-down physical"),
    "link-disabled": (empty_port(lnkctl=0x10), "note pcie/switched-off physical"),
    "compliance": (empty_port(target=0x14), "note pcie/switched-off physical", "Compliance"),
    "latched-power-fault": (empty_port(sltsta=0x42), "fault pcie/slot-power physical"),
    "errors-in-an-empty-slot": (empty_port(sltsta=0, ce=RX_ERROR), "note pcie/signal physical",
                                "slot is empty"),
    "first-error": (
        link(devctl=0x20, at_port={"ue": MALFORMED | COMPLETION_TIMEOUT, "first_error": 18,
                                   "ue_severity": MALFORMED,
                                   "header": (0x40000040, 0x010000ff, 0xc0001000, 0)}),
        "fault pcie/uncorrectable transaction", "64-DW memory write from 01:00.0 to 0xc0001000",
        "after that first error: Completion Timeout", "128 bytes at the port and 256"),
    "contained": (empty_port(dpc=(0b101, 0x0100)),
                  "fault pcie/containment transaction", "ERR_FATAL from 01:00.0"),
    "all-ones": (dump({DEVICE: b"\xff" * 4096}), "fault pcie/no-answer physical", "all ones"),
    "looped": (dump({DEVICE: with_byte(space(ENDPOINT, "8x4"), 0x51, 0x40)}),
               "fault pcie/capability-list device", "loops back to 0x40"),
    "looped-extended": (dump({DEVICE: with_byte(space(ENDPOINT, "8x4"), 0x203, 0x10)}),
                        "fault pcie/capability-list device", "loops back to 0x100"),
    "host-offers-no-cxl": (cxl_link({"flex": (CXL, IO, 0, 0)}, flex=NO_CXL),
                           "fault cxl/plain-pcie physical", "the host offered no CXL"),
    "device-offers-no-cxl": (cxl_link({"flex": NO_CXL}, flex=(CXL, IO, 0, 0x17)),
                             "fault cxl/plain-pcie physical", "the device offered no CXL"),
    "host-without-cxl": (link(klass=CXL_MEMORY, flex=NO_CXL),
                         "fault cxl/plain-pcie physical", "the host offered no CXL"),
    "pcie-accelerator": (link(at_port={"flex": NO_CXL}, klass=0x1200),
                         "warning cxl/plain-pcie physical", "the device offered none"),
    "pcie-card-in-cxl-slot": (link(at_port={"flex": NO_CXL}), "note cxl/plain-pcie physical"),
    "cxl-nic-in-pcie-slot": (link(flex=NO_CXL), "warning cxl/plain-pcie physical"),
    "no-cxl-mem": (cxl_link(flex=(CXL, CXL, CXL & ~MEM, 0x13)),
                   "fault cxl/protocols physical", "the host did not offer it"),
    "no-cxl-cache": (cxl_link(flex=(CXL | CACHE, CXL, CXL, 0x1f)),
                     "warning cxl/protocols physical", "the device did not offer it"),
    "memory-off": (cxl_link(cxl=(IO | MEM, IO, 0)), "warning cxl/memory host", "Mem_Enable"),
    "viral": (cxl_link(cxl=(IO | MEM, IO | MEM, 0x4000)), "fault cxl/viral device"),
    "restricted": (dump({DEVICE: space(INTEGRATED, "8x4", klass=CXL_MEMORY)}),
                   "note cxl/link-not-visible physical", "RCD"),
}

OTHERS = {
    # What lspci does not print
    "protocol-id": (cxl_link(flex=(CXL, CXL, CXL | 0x200, 0x17)),
                    "warning pcie/signal physical", "uncorrectable protocol ID", "host to device"),
    "phase-2": (empty_port(flex=(CXL, CXL, 0x1000, 0x17)), "fault cxl/negotiation physical"),
    "parity-narrows-it": (link(lanes=0xff, parity=1 << 6, ce=RX_ERROR),
                          "warning pcie/signal physical 6"),
    "fec-counters": (link(corrected=(3, 1, 900, *[2] * 13)), "warning pcie/signal physical 2"),
    "even-fec-counters": (link(corrected=(900,) * 16),),
    "no-root": (dump({DEVICE: space(ENDPOINT, "8x4")[:64]}), "warning pcie/unread host"),
    # CXL's RAS and Link registers
    "healthy-link-layer": (cxl_link() + cachemem(PORT) + cachemem(DEVICE),),
    "bad-crc": (cxl_link() + cachemem(PORT, ce=0b1100, ue=1 << 8),
                "fault cxl/crc link", f"flits from {DEVICE}", "aborted", "rare bit errors"),
    "crc-from-a-lane": (cxl_link({"lanes": 1 << 9}) + cachemem(PORT, ce=0b100),
                        "fault pcie/signal physical 9", "first rung"),
    "retrained": (cxl_link({"lanes": 1}) + cachemem(PORT, ce=0b100) + cachemem(DEVICE, reinits=1),
                  "fault pcie/signal physical 0", "second rung"),
    "no-init": (cxl_link() + cachemem(PORT, init=1, ue=1 << 9),
                "fault cxl/link-init link", f"INIT.Param of {DEVICE}", "Unrecognized Encoding"),
    "no-credits": (cxl_link() + cachemem(PORT, credits=0) + cachemem(DEVICE, owed=8)
                   + aer(PORT, COMPLETION_TIMEOUT, NON_FATAL),
                   "fault cxl/credits link", f"{DEVICE} withholds", "Completion Timeout"),
    # Slots
    "wired-narrow": (link(runs="16x8") + slot(8), "note pcie/narrow-slot physical", "J7"),
    "split-slot": (link(port="16x8", runs="16x8") + slot(16),
                   "warning pcie/narrow-port physical", "x16 slot J7 is bifurcated"),
    # Logs
    "one-error": (aer(DEVICE, RX_ERROR), "warning pcie/signal physical", "host to device"),
    "an-error-a-day": (aer(PORT, RX_ERROR, time=5) + aer(PORT, RX_ERROR, time=90000),
                       "warning pcie/signal physical"),
    "periodic": ("".join(aer(PORT, BAD_TLP, layer="Data Link", time=600 * n) for n in range(4)),
                 "fault pcie/signal link", "4 times, every 10 minutes"),
    "log-and-trace": (aer(PORT, RX_ERROR) + f"irq/24-aerdrv-70 [001] ..... 5.25: aer_event: {PORT} "
                      "PCIe Bus Error: severity=Corrected, Receiver Error, "
                      "TLP Header=Not available",
                      "warning pcie/signal physical", "(once)"),
    "headings-only": (f"x {PORT}: PCIe Bus Error: severity=Correctable, type=Physical Layer, "
                      "(Receiver ID)\n" * 3, "fault pcie/signal physical", "3 times"),
    "announced-only": (f"pcieport {PORT}: AER: Corrected error received: id=0100\n",
                       "warning pcie/corrected link", DEVICE),
    "bit-lines-only": (f"x {DEVICE}: AER:    [12] TLP       (First)\n",
                       "fault pcie/uncorrectable transaction", "Poisoned TLP"),
    "relayed-status": (f"x {PORT}: aer_status: 0x00000040, aer_mask: 0x00000000\nBad TLP\n"
                       f"x {PORT}: aer_layer=Data Link Layer, aer_agent=Receiver ID\n",
                       "warning pcie/signal link", "Bad TLP (once)"),
    "unreadable-status": (f"x {DEVICE}: AER: PCIe Bus Error: severity={FATAL}, type=Inaccessible\n",
                          "fault pcie/uncorrectable transaction", "a fatal error"),
    "slow-retrain": (f"pci {PORT}: broken device, retraining non-functional downstream link\n",
                     "warning pcie/training physical"),
    "drivers-own-words": (f"mlx4_core {DEVICE}: PCIe link speed is 8.0GT/s, device supports 8.0GT/s"
                          f"\nmlx4_core {DEVICE}: PCIe link width is x4, device supports x8\n",
                          "warning pcie/downgraded physical", "8 GT/s x4"),
    "empty-listing": ("$ cxl list\n  Warning: no matching devices found\n",
                      "note cxl/memdevs host"),
    "marked-first": (aer(PORT, MALFORMED | COMPLETION_TIMEOUT, NON_FATAL, first=18),
                     "fault pcie/uncorrectable transaction", "has Malformed TLP"),
    "echo-through-a-switch": (
        switch(at_leaf={"lanes": 4}) + aer(LEAF, RX_ERROR) * 2 + aer(PORT, COMPLETION_TIMEOUT,
                                                                     FATAL),
        "fault pcie/signal physical 2", f"between {LEAF} and {BEHIND}", "Completion Timeout"),
    "containment-first": (
        f"pcieport {PORT}: DPC: containment event, status:0x1f01: unmasked uncorrectable error\n"
        + aer(PORT, MALFORMED, FATAL) + hotplug("Link Down", "Card not present"),
        "fault pcie/uncorrectable transaction", "went down"),
    "contained-on-a-message": (
        f"pcieport {PORT}: DPC: containment event, status:0x1f05 source:0x0300\n"
        + aer(BEHIND, MALFORMED, FATAL, "Transaction"),
        "fault pcie/uncorrectable transaction", f"{BEHIND} has Malformed TLP", "ERR_FATAL"),
    "surprise-down": (
        aer(PORT, RX_ERROR) + aer(PORT, SURPRISE_DOWN, FATAL) + hotplug("Link Down")
        + f"nvme {DEVICE}: Unable to change power state from D3cold to D0, device inaccessible\n"
        f"pci {PORT}: PCI bridge to [bus 01]\n",
        "fault pcie/link-lost physical", "Surprise Down", "does not answer"),
    "unplugged": (hotplug("Link Down", "Card not present"), "warning pcie/link-lost physical"),
    "ejected": (hotplug("Link Up", "Attention button pressed", "Link Down"),),
    "flapping": (hotplug(*["Link Down", "Card not present", "Link Up"] * 3),
                 "fault pcie/link-lost physical", "3 times", "came back"),
    "flapping-after-a-button": (hotplug("Attention button pressed", *["Link Up", "Link Down"] * 4),
                                "fault pcie/link-lost physical", "4 times"),
    "no-link": (hotplug("Card present", "No link"), "fault pcie/link-down physical"),
    "late-link": (hotplug("No link", "Card present", "Link Up"), "note pcie/late-link physical"),
    "power-fault": (hotplug("Power fault"), "fault pcie/slot-power physical"),
    "soc-no-link": ("imx6q-pcie 33800000.pcie: Phy link never came up\n",
                    "warning pcie/link-down physical", "33800000.pcie"),
    "soc-waits": ("x-pcie 1000.pcie: wait for link up timed out\n",
                  "warning pcie/link-down physical"),
    "soc-gives-up": ("x-pcie 1000.pcie: Failed to bring link up\n",
                     "warning pcie/link-down physical"),
    "lost-drive": (f"nvme nvme0: pci function {DEVICE}\nnvme nvme0: controller is down; will "
                   f"reset: CSTS=0xffffffff, PCI_STATUS=0xffff\nnvme {DEVICE}: Unable to change "
                   "power state from D3cold to D0, device inaccessible\n",
                   "fault pcie/no-answer physical", DEVICE),
    "gpu-idle-at-boot": (
        f"pci {DEVICE}: [1234:5678] type 00 class 0x030000\npci {DEVICE}: 32.000 Gb/s available "
        f"PCIe bandwidth, limited by 2.5 GT/s PCIe x16 link at {PORT} (capable of 252.048 Gb/s "
        "with 16.0 GT/s PCIe x16 link)\n", "note pcie/idle physical"),
    "lost-gpu": ("NVRM: Xid (PCI:0000:01:00): 79, pid=1, GPU has fallen off the bus.\n",
                 "fault pcie/no-answer physical", DEVICE),
    "full-bandwidth": (f"mlx5_core {DEVICE}: 126.016 Gb/s available PCIe bandwidth "
                       "(8.0 GT/s PCIe x16 link)\n",),
    "limited-bandwidth": (
        "".join(f"x 0000:01:00.{n}: 32.000 Gb/s available PCIe bandwidth, limited by 5 GT/s x8 "
                f"link at {PORT} (capable of 63.008 Gb/s with 8 GT/s x8 link)\n" for n in (0, 1)),
        "warning pcie/downgraded physical", "5 GT/s x8"),
    "firmware-first": (
        "".join(f"{{2}}[Hardware Error]: {line}\n" for line in [
            "event severity: fatal", "port_type: 0, PCIe end point", f"device_id: {DEVICE}",
            "aer_uncor_status: 0x00100000, aer_uncor_mask: 0x00010000",
            "TLP Header: 04000001 00000a0f 01000104 00000000"]),
        "fault pcie/uncorrectable transaction", "configuration read of register 0x104"),
    # Trace events and rasdaemon
    "cxl-trace": (f"cxl_aer_uncorrectable_error: memdev=mem0 host={DEVICE} serial=0: status: "
                  "'REINIT Threshold Hit' first_error: 'REINIT Threshold Hit'\n",
                  "fault pcie/signal link", DEVICE, "aborted"),
    "cxl-rasdaemon": (f"1 2024-03-04 10:00:00 +0000 error: memdev=mem0, host={DEVICE}, serial=0x0, "
                      "error_status: 'Memory Data ECC Error' ,\n", "warning cxl/ras device",
                      DEVICE),
    "ras-mc-ctl": ("".join(f"{n} 2024-04-16 22:{n}0:00 +0000 {DEVICE} Corrected error: Bad DLLP\n"
                           for n in (1, 2, 3)), "fault pcie/signal link", "every 10 minutes"),
    "ras-summary": ("PCIe AER events summary:\n\t7 Corrected errors: RELAY_NUM Rollover\n",
                    "fault pcie/signal link", "7 times"),
    "old-ras-mc-ctl": ("".join(f"{n} 2019-03-01 10:00:0{n} +0000 Corrected error: Bad TLP\n"
                               for n in (1, 2)), "fault pcie/signal link", "2 times"),
    "ras-fatal": (f"1 2019-03-01 10:00:00 +0000 {DEVICE} Fatal error: Malformed TLP\n",
                  "fault pcie/uncorrectable transaction", DEVICE),
    "module-event": (f"cxl_memory_module: memdev=mem0 host={DEVICE} serial=0 log=Failure : "
                     "health_status='REPLACEMENT_NEEDED'\n", "warning cxl/media device", DEVICE),
    "ras-clean": ("No Memory errors.\n\nNo PCIe AER errors.\n",),
    # CXL's drivers and tools
    "mailbox": (f"cxl_pci {DEVICE}: timeout awaiting mailbox ready\n"
                f"cxl_pci {DEVICE}: probe with driver cxl_pci failed with error -110\n",
                "fault cxl/mailbox device"),
    "unhealthy": (f'[{{"health":{{"hw_replacement_needed":true}},"host":"{DEVICE}",'
                  '"memdev":"mem0"}]', "fault cxl/media device", DEVICE),
    "no-cedt": (cxl_link() + "/sys/firmware/acpi/tables: APIC DSDT\n", "warning cxl/firmware host"),
    # Margins and sysfs
    "margins": (margins("A", "Perfect", "Pass", "Fail", "Pass"),
                "fault pcie/signal physical 2", "device to host"),
    "reversed-margins": (margins("F", "Fail", "Pass", "Pass", "Pass",
                                 extra="Rx(F) - Lane Reversal\n"),
                         "fault pcie/signal physical 3", "host to device"),
    "good-margins": (margins("A", "Perfect", "Pass"),),
    "sysfs-both-ends": (
        sysfs(PORT, max_link_width=8) + sysfs(f"{PORT}/{DEVICE}", max_link_width=8,
                                              current_link_width=2),
        "fault pcie/width physical", f"between {PORT} and {DEVICE}"),
    "sysfs-counters": (f"$ cat /sys/bus/pci/devices/{DEVICE}/aer_dev_correctable\n"
                       "RxErr 0\nBadTLP 5000\nTOTAL_ERR_COR 5000\n",
                       "fault pcie/signal link", "5000 times"),
    "sysfs-restricted": (sysfs(DEVICE, rcd_link_cap="105", rcd_link_status="85"),
                         "warning pcie/downgraded physical", "32 GT/s x8"),
    # Fragments
    "printed-in-a-loop": ("LnkSta: Speed 8GT/s (ok), Width x4 (downgraded)\n" * 50,
                          "warning pcie/downgraded physical"),
    "changing-in-a-loop": ("LnkSta: Speed 8GT/s (ok), Width x4 (downgraded)\n"
                           "LnkSta: Speed 8GT/s (ok), Width x8 (ok)\n" * 50,
                           "warning pcie/downgraded physical"),
    "pciutils-2": (f"{DEVICE} InfiniBand: Adapter\n\tCapabilities: [60] Express Endpoint IRQ 0\n"
                   "\t\tLink: Supported Speed 2.5Gb/s, Width x8, ASPM L0s, Port 8\n"
                   "\t\tLink: Speed 2.5Gb/s, Width x4\n",
                   "warning pcie/downgraded physical", "below its 2.5 GT/s x8"),
    "picked-by-grep": (f"$ sudo lspci -vv -s {DEVICE} | grep Lnk\n"
                       "LnkCap: Port #0, Speed 2.5GT/s, Width x8, ASPM L0s, Latency L0 <4us\n"
                       "LnkSta: Speed 2.5GT/s, Width x4, TrErr- Train- SlotClk+ DLActive-\n",
                       "warning pcie/downgraded physical", DEVICE),
}


def expect(diagnosis, headline=None, *words):
    if not headline:
        assert diagnosis.verdict == "pass" and not diagnosis.ids(), diagnosis
        return
    first, *others = diagnosis.report["findings"]
    lane = [str(first["where"]["lane"])] if "lane" in first["where"] else []
    assert [first["severity"], first["id"], first["layer"], *lane] == headline.split(), diagnosis
    assert all(other["severity"] == "note" for other in others), diagnosis
    for word in words:
        assert word in "\n".join([first["summary"], *first["evidence"]]), diagnosis


@pytest.mark.parametrize("name", [*DUMPS, *OTHERS])
def test_rule(linkrig, name):
    text, *expected = {**DUMPS, **OTHERS}[name]
    expect(diagnose(linkrig, text=text), *expected)
    assert_survives_mess(linkrig, text)


@pytest.mark.parametrize("name", DUMPS)
def test_rule_on_stock_lspcis_text(linkrig, tmp_path, name):
    text, *expected = DUMPS[name]
    expect(diagnose(linkrig, text=stock_lspci(text, tmp_path)), *expected)


def picked(text, pattern):
    return "".join(line for line in text.splitlines(True) if re.search(pattern, line))


def test_half_of_the_equalization_status_is_no_failure(linkrig, tmp_path):
    text = stock_lspci(link(runs="2.5x16", at_port={"lnksta2": 0b11110}, klass=DISPLAY), tmp_path)
    expect(diagnose(linkrig, text=picked(text, r"^\w|Bus:|Lnk")), "note pcie/idle physical")


@pytest.mark.parametrize("klass, severity", [(0x0108, "note"), (0x1200, "warning")])
def test_a_card_with_no_driver_in_a_cxl_slot(linkrig, tmp_path, klass, severity):
    """A CXL 1.1 port keeps no record of what its partner offered."""
    text = stock_lspci(link(at_port={"flex": NO_CXL}, klass=klass), tmp_path)
    expect(diagnose(linkrig, text=picked(text, "^(?!.*FBModTS)")),
           f"{severity} cxl/plain-pcie physical")


@pytest.mark.parametrize("tool", ["hexdump", "hexdump -C", "od -Ax -tx4", "od -Ax -tx1z -v", "xxd"])
def test_other_tools_hex(linkrig, tmp_path, tool):
    need(tool.split()[0])
    (tmp_path / "config").write_bytes(space(ENDPOINT, "8x4", lanes=4))
    text = run(*tool.split(), tmp_path / "config").check().stdout
    expect(diagnose(linkrig, text=f"$ {tool} /sys/bus/pci/devices/{DEVICE}/config\n{text}"),
           "warning pcie/signal physical 2", DEVICE)


def test_a_copy_of_sysfs(linkrig, tmp_path):
    smbios_slot = struct.pack("<BBHBBB6xHBB", 9, 17, 0, 2, 0xb6, 0xb, 0, 0, 8) + b"x\0J7\0\0"
    for path, data in {f"{PORT}/config": space(ROOT, "16x16", "16x8", below=1),
                       f"{PORT}/{DEVICE}/config": space(ENDPOINT, "16x16", "16x8"),
                       "entries/9-0/raw": smbios_slot}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data)
    expect(diagnose(linkrig, tmp_path), "note pcie/narrow-slot physical", "J7", DEVICE)


def test_a_cedt_with_no_window(linkrig, tmp_path):
    bridge = struct.pack("<BxHII4xQQ", 0, 32, 12, 1, 0, 0)
    (tmp_path / "CEDT").write_bytes(struct.pack("<4sI28x", b"CEDT", 68) + bridge)
    expect(diagnose(linkrig, tmp_path, text=cxl_link()), "warning cxl/firmware host", "CFMWS")


def test_pcilmrs_table(linkrig, tmp_path):
    (tmp_path / "lmr_0000.01.00.0_RxF_2024-01-01T10:00:00.csv").write_text(
        "Lane,EW Min,EW Rec,EW,EH Min,EH Rec,EH,Lane Status,Left % UI\n"
        "0,18.75,NA,30.1,NA,NA,NA,Pass,20\n1,18.75,NA,9.2,NA,NA,NA,Fail,7\n")
    expect(diagnose(linkrig, tmp_path), "fault pcie/signal physical 1", DEVICE)


def test_two_machines_with_the_same_addresses_stay_apart(linkrig, tmp_path):
    for name, text in {"a": link(runs="16x8"), "b": link()}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "lspci.txt").write_text(text)
    expect(diagnose(linkrig, tmp_path), "fault pcie/width physical")
    expect(diagnose(linkrig, text=f"me@a:~$ lspci\n{link(runs='16x8')}me@b:~$ lspci\n{link()}"),
           "fault pcie/width physical")


def test_a_slow_perftest_and_a_narrow_slot_are_one_finding(linkrig):
    perftest = ("#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
                "65536 5000 54.10 54.02 0.103\n")
    expect(diagnose(linkrig, text=link(port="16x4", runs="16x4") + perftest),
           "fault pcie/narrow-port physical", "only x4", "perftest")


@pytest.mark.parametrize("length", [16, 64, 0x60, 256, 0x110, 0x290])
def test_a_dump_may_stop_anywhere(linkrig, length):
    text = f"{DEVICE} Device\n{rows(space(ENDPOINT, '8x4', flex=(CXL, CXL, CXL, 0x17))[:length])}"
    assert not diagnose(linkrig, text=text).ids("fault")
