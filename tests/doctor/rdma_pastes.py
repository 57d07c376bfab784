"""Pastes written for these tests, in each tool's format, with what doctor must conclude."""
from dataclasses import dataclass


@dataclass
class Case:
    text: str
    verdict: str
    findings: str = ""  # the ids of the faults and warnings, in order, without "rdma/"
    says: str = ""  # is in the first of them


def prompt(host, command):
    return f"root@{host}:~# {command}\n"


def ibstat(state="Active", physical="LinkUp", rate=100, layer="InfiniBand", name="mlx5_0", guid=1,
           firmware="16.35.2000"):
    return (f"CA '{name}'\n\tCA type: MT4119\n\tNumber of ports: 1\n"
            f"\tFirmware version: {firmware}\n\tNode GUID: 0x02000000000000{guid:02x}\n"
            f"\tPort 1:\n\t\tState: {state}\n\t\tPhysical state: {physical}\n\t\tRate: {rate}\n"
            f"\t\tBase lid: 4\n\t\tLink layer: {layer}\n")


def devinfo(mtu, guid=1):
    return (f"hca_id:\tmlx5_0\n\ttransport:\t\t\tInfiniBand (0)\n"
            f"\tnode_guid:\t\t\t0200:0000:0000:000{guid}\n\t\tport:\t1\n"
            f"\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n\t\t\tmax_mtu:\t\t4096 (5)\n"
            f"\t\t\tactive_mtu:\t\t{mtu} (5)\n\t\t\tlink_layer:\t\tEthernet\n")


def ip_link(mtu=4200, flags="UP,LOWER_UP", name="eth2"):
    return (f"4: {name}: <BROADCAST,MULTICAST,{flags}> mtu {mtu} qdisc mq state UP\n"
            "    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff\n")


def addresses(host, number, mtu):
    return (prompt(host, "ip address") +
            ip_link(1500, name="eno1") + f"    inet 198.51.100.{number}/24 scope global eno1\n" +
            ip_link(mtu) + f"    inet 192.0.2.{number}/25 scope global eth2\n")


def ethtool(link="no", negotiation="on", speed="Unknown!", fec=None):
    text = (f"Settings for eth2:\n\tSupported link modes:   25000baseCR/Full\n"
            f"\t                        100000baseCR4/Full\n\tSpeed: {speed}\n"
            f"\tAuto-negotiation: {negotiation}\n\tLink detected: {link}\n")
    return text + (f"FEC parameters for eth2:\nConfigured FEC encodings: {fec}\n"
                   "Active FEC encoding: Off\n" if fec else "")


def mlxlink(state="Active", speed="100G", opcode=0, advice="No issue was observed", ber="15E-255"):
    rows = {"State": state, "Physical state": "ETH_AN_FSM_ENABLE", "Speed": speed, "Width": "4x",
            "FEC": "Standard RS-FEC - RS(528,514)", "Loopback Mode": "No Loopback",
            "Enabled Link Speed (Ext.)": "0x000007f2 (100G_4X,50G_2X,25G)",
            "Supported Cable Speed (Ext.)": "0x000002f2 (100G_4X,25G)", "Status Opcode": opcode,
            "Recommendation": advice, "Effective Physical BER": ber}
    return "".join(f"{name:32}: {value}\n" for name, value in rows.items())


def gid(kind):
    return {4: "00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:",
            6: "254:128:00:00:00:00:00:00:00:00:00:255:254:00:00:"}[kind]


def header(title="RDMA_Write BW", mtu=4096, index=3, depth=128, device="mlx5_0", kinds=(4, 4)):
    return (f"        {title} Test\n Dual-port       : OFF\t\tDevice         : {device}\n"
            f" Number of qps   : 1\t\tTransport type : IB\n TX depth        : {depth}\n"
            f" Mtu             : {mtu}[B]\n Link type    : Ethernet\n GID index    : {index}\n"
            f" local address: LID 0000 QPN 0x0011 PSN 0x1\n GID: {gid(kinds[0])}01\n"
            f" remote address: LID 0000 QPN 0x0012 PSN 0x2\n GID: {gid(kinds[1])}02\n")


def bandwidth(gbps, size=65536, **options):
    return (header(**options) +
            " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
            f" {size}   5000   {gbps:.2f}     {gbps:.2f}\t\t   {gbps * 125 / size:.6f}\n")


def latency(typical, tail):
    return (header("Send Latency") + " #bytes #iterations    t_min[usec]    t_max[usec]  "
            "t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]\n"
            f" 2       1000    1.00   900.00   {typical:.2f}   2.00   0.10   {tail:.2f}   900.00\n")


def failed(status, completed=0):
    return (f" Completion with error at client\n Failed status {status}: wr_id 0 syndrom 0x81\n"
            f"scnt=128, ccnt={completed}\n Failed to complete run_iter_bw function successfully\n")


def counter(name, value):
    return f"/sys/class/infiniband/mlx5_0/ports/1/hw_counters/{name}:{value}\n"


def ernic(**registers):
    return "".join(f"Info: [RN_RDMA_{'QCSR' if name.endswith('i') else 'GCSR'}_{name:16}"
                   f"= 0x60388] = {value:#x}\n" for name, value in registers.items())


GIDS = ("DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV\n"
        "mlx5_0\t1\t0\tfe80:0000:0000:0000:0000:00ff:fe00:0001\t\t\tv1\teth2\n"
        "mlx5_0\t1\t1\tfe80:0000:0000:0000:0000:00ff:fe00:0001\t\t\tv2\teth2\n")
ROUTED_GIDS = (GIDS +
               "mlx5_0\t1\t4\t0000:0000:0000:0000:0000:ffff:c000:0201\t192.0.2.1  \tv1\teth2\n"
               "mlx5_0\t1\t5\t0000:0000:0000:0000:0000:ffff:c000:0201\t192.0.2.1  \tv2\teth2\n")
LINK = "link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth2\n"
ROCE_100 = ibstat(layer="Ethernet")
NODE_1 = "/sys/class/infiniband/mlx5_0/device/local_cpulist:8-15\n"
QOS = "Priority trust state: dscp\nPFC configuration:\n\tpriority  0   1   2   3   4   5   6   7\n"
TIMEOUTS = "local_ack_timeout_err"

CASES = {
    # Ports
    "active": Case(ibstat(), "pass"),
    "polling": Case(ibstat("Down", "Polling"), "fail", "port-down", "no peer answers"),
    "disabled": Case(ibstat("Down", "Disabled"), "fail", "port-down", "no cable"),
    "no-manager": Case(ibstat("Initializing"), "fail", "no-subnet-manager"),
    "spare-port": Case(ibstat() + ibstat("Down", "Disabled", name="mlx5_1", guid=2), "pass",
                       "spare-port", "mlx5_1"),
    "spare-port-is-used": Case(ibstat() + ibstat("Down", "Polling", name="mlx5_1", guid=2) +
                               header(device="mlx5_1") + failed(12), "fail", "port-down"),
    "other-end-down": Case(ibstat() + ibstat("Down", "Polling", guid=2), "fail", "port-down"),
    "mended-later": Case(ibstat("Initializing") + ibstat(), "pass"),
    "mended-later-on-one-host": Case(
        prompt("a", "ibstat mlx5_0 1") + "Port 1:\nState: Down\n" +
        prompt("a", "ibstat mlx5_0 1") + "Port 1:\nState: Active\n", "pass"),
    "ports-of-other-kinds": Case("port: 8080\n" * 5000 + ibstat(), "pass"),
    "state-of-something-else": Case("Name: backup\nState: Active\n", "unknown"),
    "states-by-grep": Case("State: Initializing\nPhysical state: LinkUp\nState: Active\n"
                           "Physical state: LinkUp\n", "fail", "no-subnet-manager"),
    "one-lane": Case("Infiniband device 'mlx4_0' port 1 status:\n\tstate:\t\t 4: ACTIVE\n"
                     "\tphys state:\t 5: LinkUp\n\trate:\t\t 14 Gb/sec (1X FDR)\n"
                     "\tlink_layer:\t InfiniBand\n", "fail", "link-rate", "one lane"),
    "sdr": Case(ibstat(rate=10), "pass", "link-rate"),
    "slow-ethernet": Case(ibstat(rate=10, layer="Ethernet"), "pass"),
    "switched-off": Case(LINK.replace("ACTIVE", "DOWN").replace("LINK_UP", "DISABLED") +
                         ip_link(flags="SLAVE"), "fail", "port-down", "ip link set eth2 up"),
    "ibdev2netdev": Case("mlx5_0 port 1 ==> eth2 (Down)\n", "fail", "port-down"),
    "sysfs-by-cat": Case(prompt("a", "cat /sys/class/infiniband/mlx5_0/ports/1/state") +
                         "2: INIT\n", "fail", "no-subnet-manager", "mlx5_0 port 1"),
    "bridge-down": Case(ip_link() + ip_link(flags="UP", name="docker0"), "pass"),
    "ethtool-reason": Case(ethtool("no (No cable)"), "fail", "port-down", "no cable"),
    "mlxlink": Case(mlxlink(), "pass"),
    "mlxlink-down": Case(mlxlink("Polling", "N/A", 2, "Negotiation failure"), "fail", "port-down",
                         "negotiation failure"),
    "mlxlink-slow": Case(mlxlink(speed="25G"), "pass", "link-rate", "can do 100"),
    "mlxlink-errors": Case(mlxlink(ber="3E-8"), "fail", "bit-error-rate"),

    # Both ends
    "fec": Case(prompt("a", "") + ethtool(fec="RS") + prompt("b", "") + ethtool(fec="Off"), "fail",
                "fec", "RS on eth2 and off"),
    "fec-through-a-switch": Case(mlxlink() + ethtool("yes", fec="Off"), "pass"),
    "fec-cmac": Case(ethtool(negotiation="off", fec="RS") + "0x907c: 0x00000000\n"
                     "0x8204: 0x000000C0\n", "fail", "fec", "off on CMAC 0"),
    "negotiation": Case(ethtool() + ethtool(negotiation="off"), "fail", "auto-negotiation"),
    "negotiation-cmac": Case(ethtool() + "stat_rx_aligned = 0\n", "fail", "auto-negotiation"),
    "forced-speeds": Case(ethtool("no", "off", "25000Mb/s") + ethtool("no", "off", "100000Mb/s"),
                          "fail", "forced-speed"),
    "pfc": Case(QOS + "\tenabled     0   0   0   1   0   0   0   0\n" +
                QOS + "\tenabled     0   0   0   0   1   0   0   0\n", "pass", "pfc", "priority 4"),

    # MTU
    "mtu-4200": Case(LINK + ip_link(), "pass"),
    "mtu-4192": Case(LINK + ip_link(4192), "pass"),
    "mtu-4096": Case(LINK + ip_link(4096), "pass", "path-mtu", "path MTU 2048"),
    "mtu-1500-of-no-rdma": Case(ip_link(1500), "pass"),
    "mtu-ends": Case(devinfo(4096) + devinfo(1024, guid=2) + failed(12), "fail", "mtu-mismatch",
                     "also: transport retries"),
    "mtu-by-subnet": Case(addresses("a", 1, 9000) + addresses("b", 2, 1500), "fail",
                          "mtu-mismatch", "eth2 has path MTU 1024"),
    "mtu-of-other-subnets": Case(addresses("a", 1, 9000) + addresses("b", 130, 1500), "pass"),
    "mtu-past-32-bits": Case(addresses("a", 1, 9000) + addresses("b", 2, 2**32 + 1500), "pass"),
    "mtu-forced": Case(devinfo(1024) + header() + failed(12), "fail", "mtu-mismatch", "used"),
    "mtu-ernic": Case(devinfo(1024) + ernic(QPCONFi=0x401), "fail", "mtu-mismatch", "QP 2"),

    # GIDs
    "gids": Case(ROUTED_GIDS, "pass"),
    "gids-no-address": Case(GIDS, "pass", "gid-no-address"),
    "gid-v1": Case(header(index=4) + failed(12) + ROUTED_GIDS, "fail", "gid-wrong", "use index 5"),
    "gid-empty": Case(ROUTED_GIDS + header(index=3) + "Failed to modify QP 17 to RTR\n", "fail",
                      "gid-wrong", "empty"),
    "gid-past-32-bits": Case(ROUTED_GIDS + f"$ ib_write_bw -d mlx5_0 -x {2**32 + 4} peer\n"
                             + failed(12), "fail", "no-answer"),
    "gid-right": Case(ROUTED_GIDS + header(index=5) + failed(12), "fail", "no-answer"),
    "gid-v1-that-works": Case(ROUTED_GIDS + bandwidth(97, index=0), "pass"),
    "gid-kinds": Case(header(kinds=(4, 6)) + failed(12), "fail", "gid-wrong", "different kinds"),
    "gid-nccl": Case(ROUTED_GIDS + "NCCL INFO NCCL_IB_GID_INDEX set by environment to 0.\n"
                     "NCCL WARN NET/IB : Got completion from peer 192.0.2.2<1> with status=12 "
                     "opcode=0 len=0 vendor err 129\n", "fail", "gid-wrong"),
    "gid-pingpong": Case("  local address:  LID 0x0000, QPN 0x000011, PSN 0x000001, GID ::\n"
                         "Failed to modify QP to RTR\n", "fail", "gid-wrong", "empty"),
    "gid-typed": Case(ROUTED_GIDS + prompt("a", "ib_write_bw -d mlx5_0 -x 4 b") + failed(12),
                      "fail", "gid-wrong", "use index 5"),
    "gid-typed-for-pingpong": Case(
        ROUTED_GIDS + prompt("a", "ibv_rc_pingpong -d mlx5_0 -g 4 b") +
        "Failed status transport retry counter exceeded (12) for wr_id 2\n", "fail", "gid-wrong"),
    "gid-typed-for-nccl": Case(ROUTED_GIDS + prompt("a", "NCCL_IB_GID_INDEX=7 ./all_reduce_perf") +
                               "NCCL WARN Call to ibv_modify_qp failed with error No such device\n",
                               "fail", "gid-wrong", "index 7"),
    "gid-of-a-peer-that-refused": Case(header(kinds=(6, 6)) + failed(10), "fail", "remote-access"),
    "gid-that-worked-at-first": Case(header(kinds=(6, 6)) + failed(12, 900), "fail", "no-answer"),
    "gid-beside-a-warning": Case(header(kinds=(6, 6)) + "mlx5_core 0000:01:00.0: Detected "
                                 "insufficient power on the PCIe slot (27W).\n", "pass",
                                 "slot-power"),
    "gid-old-perftest": Case(header(kinds=(6, 6)) + "Problems with warm up\n", "fail", "gid-wrong"),
    "gid-past-the-table": Case("can't read sgid of index 300\n", "fail", "no-gid", "index 300"),

    # The host
    "firmware": Case(ibstat(firmware="16.28.1002"), "pass", "old-firmware"),
    "firmware-just-new-enough": Case(ibstat(firmware="16.28.2006"), "pass"),
    "firmware-of-a-connectx-4": Case(ibstat(firmware="12.20.1010"), "pass"),
    "firmware-in-log": Case("mlx5_core 0000:01:00.0: firmware version: 16.9.1000\n", "pass",
                            "old-firmware"),
    "modules-by-grep": Case("mlx5_core  1900544  1 mlx5_ib\n", "pass"),
    "module-missing": Case("mlx5_core  1900544  0\nNo IB devices found\n", "fail", "missing-module",
                           "modprobe mlx5_ib"),
    "no-provider": Case("libibverbs: Warning: no userspace device-specific driver found for "
                        "uverbs0\nNo IB devices found\n", "fail", "no-provider"),
    "no-devices-listed": Case("    device          \t   node GUID\n    ------   \t-------\n",
                              "fail", "no-device"),
    "devices-listed": Case("    device    \t   node GUID\n    rxe0   \t0200000000000001\n" + LINK,
                           "pass"),
    "locked-memory": Case("Couldn't allocate MR\n" + prompt("a", "ulimit -l") + "64\n", "fail",
                          "locked-memory", "64 KiB"),
    "locked-memory-unlimited": Case("max locked memory       (kbytes, -l) unlimited\n", "pass"),
    "locked-memory-elsewhere": Case(
        prompt("a", "ulimit -l") + "64\n" + prompt("b", "ib_write_bw") + "Couldn't allocate MR\n",
        "fail", "registration locked-memory"),
    "locked-memory-by-ucx": Case(
        "UCX ERROR ibv_reg_mr(length=1) failed: Cannot allocate memory. Please set max locked "
        "memory (ulimit -l) to 'unlimited' (current: 64 kbytes)\n", "fail", "locked-memory"),
    "interrupts-far": Case(NODE_1 + "/sys/class/infiniband/mlx5_0/device/msi_irqs/70:msix\n"
                           "/proc/irq/70/smp_affinity_list:0-7\n", "pass", "interrupts-far"),
    "interrupts-near": Case(NODE_1 + "/sys/class/infiniband/mlx5_0/device/msi_irqs/70:msix\n"
                            "/proc/irq/70/smp_affinity_list:1,9\n", "pass"),
    "interrupts-crowded": Case("".join(f" 7{n}:  90000  3  PCI-MSI 52428{n}-edge  mlx5_comp{n}\n"
                                       for n in range(4)), "pass", "interrupts-crowded", "CPU 0"),
    "numa": Case(NODE_1 + prompt("a", "taskset -c 2 ib_write_bw") + bandwidth(80), "pass",
                 "numa slow"),

    # Errors
    "retries-later": Case(failed(12, 5000), "fail", "no-answer", "worked, then stopped"),
    "status-in-words": Case(" Failed status-RNR retry counter exceeded (13): wr_id 0 "
                            "syndrom 0x87\n", "fail", "rnr-exceeded"),
    "status-by-name": Case("completion failed: IBV_WC_RETRY_EXC_ERR (12)\n", "fail", "no-answer"),
    "status-in-code": Case("if (wc.status == IBV_WC_RETRY_EXC_ERR)\ncase IBV_WC_REM_OP_ERR:\n"
                           "wc.status=IBV_WC_REM_OP_ERR;\n", "unknown"),
    "status-by-spdk": Case("*ERROR*: WC error, qid 1, status: (9): remote invalid request error\n",
                           "fail", "invalid-request"),
    "status-by-rping": Case("cq completion failed status 12\n", "fail", "no-answer"),
    "pingpong": Case("1000 iters in 0.01 seconds = 12.50 usec/iter\n", "pass"),
    "port-error": Case("NCCL WARN NET/IB : mlx5_1:1 Got async event : port error\n" + failed(12),
                       "fail", "port-error"),
    "no-active-port": Case("but there are no active ports detected (or Open MPI was unable to use "
                           "them).\n", "fail", "not-active"),
    "tx-timeout": Case("mlx5_core 0000:01:00.0 eth2: TX timeout detected\n", "fail", "tx-timeout"),
    "wide-psn": Case("infiniband mlx5_0: _ib_modify_qp rq_psn overflow, masking to 24 bits\n",
                     "pass", "psn-too-wide"),
    "flush-is-an-echo": Case(failed(5) + failed(10), "fail", "remote-access"),
    "cqe": Case("mlx5: node1: got completion with error:\n" + "00000000 " * 3 + "00000000\n"
                "00000000 00008813 08000011 000001d2\n", "fail", "remote-access"),
    "ucx": Case("UCX ERROR Local length on mlx5_0:1/RoCE (synd 0x1 vend 0x68 hw_synd 0/1)\n",
                "fail", "local-length"),
    "cm-rejected": Case("cma event RDMA_CM_EVENT_REJECTED, error 8\n", "fail", "cm-rejected",
                        "(8)"),
    "cm-established": Case("Unexpected CM event bl blka 9\n", "unknown"),
    "cable": Case("mlx5_core 0000:01:00.0: Port module event[error]: module 0, Cable error, Bad or "
                  "shorted cable/module\n", "fail", "cable"),
    "link-comes-up": Case("mlx5_core 0000:01:00.0 eth2: Link down\n"
                          "mlx5_core 0000:01:00.0 eth2: Link up\n", "pass"),
    "link-flaps": Case("mlx5_core 0000:01:00.0 eth2: Link up\n"
                       "mlx5_core 0000:01:00.0 eth2: Link down\n" * 6, "fail", "link-drops", "6"),

    # Counters
    "counters-clean": Case(counter(TIMEOUTS, 0) + counter("lifespan", 12), "pass"),
    "counters-few": Case(counter(TIMEOUTS, 3), "pass", "packet-loss", "totals"),
    "counters-still": Case(counter(TIMEOUTS, 9000) * 2, "pass"),
    "counters-rise": Case(counter(TIMEOUTS, 3) + counter(TIMEOUTS, 10), "fail", "packet-loss",
                          "7 more"),
    "counters-of-two-hosts": Case(prompt("a", "") + counter(TIMEOUTS, 0) + prompt("b", "") +
                                  counter(TIMEOUTS, 10), "pass", "packet-loss", "10 ACK"),
    "counters-that-fall": Case(counter(TIMEOUTS, 3) + counter("out_of_sequence", 5) +
                               counter(TIMEOUTS, 10) + counter("out_of_sequence", 0), "pass",
                               "packet-loss", "totals"),
    "perfquery": Case("# Port counters: Lid 4 port 1 (CapMask: 0x5A00)\n"
                      "SymbolErrorCounter:..............65535\nPortXmitWait:...........7\n", "fail",
                      "bit-errors", "lid 4 port 1"),
    "ibqueryerrors": Case("   GUID 0x2 port 7: [LinkDownedCounter == 255] [PortXmitWait == 1]\n",
                          "fail", "link-drops"),
    "rdma-statistic": Case("link rxe0/1 sent_pkts 9 rcvd_pkts 9 send_rnr_err 4\n", "pass",
                           "no-receive", "4 RNR"),
    "ethtool-statistics": Case("NIC statistics:\n     rx_crc_errors_phy: 40000\n", "fail",
                               "bit-errors"),

    # Speed
    "full-speed": Case(ROCE_100 + bandwidth(97.5), "pass"),
    "both-ways": Case(ROCE_100 + bandwidth(190, title="RDMA_Write Bidirectional BW"), "pass"),
    "small-messages": Case(ROCE_100 + bandwidth(2, size=64), "pass"),
    "software": Case(bandwidth(2, device="rxe0"), "pass"),
    "slower-far-end": Case(ibstat(rate=25, layer="Ethernet", guid=2) + ROCE_100 + bandwidth(24.4),
                           "pass"),
    "slow-slot": Case(bandwidth(52) + ROCE_100, "fail", "slow", "8 GT/s x8"),
    "slow-depth": Case(ROCE_100 + bandwidth(40, depth=1), "fail", "slow", "-t 128"),
    "slow-limit": Case(ROCE_100 + bandwidth(19) + "tc: 0 ratelimit: 20.0 Gbps, tsa: vendor\n",
                       "fail", "slow", "rate limit"),
    "row-alone": Case(" 65536   5000   10000.00   10000.00   0.160000\n", "pass", "slow", "83.89"),
    "latency": Case(latency(1.5, 2), "pass"),
    "latency-long": Case(latency(40, 50), "pass", "latency"),
    "latency-tail": Case(latency(1.5, 400), "pass", "latency", "400"),
    "narrow-slot": Case(bandwidth(28) + "mlx5_core 0000:01:00.0: 31.504 Gb/s available PCIe "
                        "bandwidth, limited by 8.0 GT/s PCIe x4 link at 0000:00:01.0 (capable of "
                        "126.016 Gb/s with 8.0 GT/s PCIe x16 link)\n", "fail", "pcie/downgraded",
                        "perftest's 28.0 Gb/s"),

    # FPGA cores
    "cmac-once": Case("0xc204: 0x000000C0\n", "fail", "fpga/cmac-no-link", "again"),
    "cmac-twice": Case("0x8204: 0x000000C0\n0x8204: 0x00000003\n", "pass"),
    "cmac-remote": Case("CMAC 1 RX_STATUS_REG value: 0x00000023\n" * 2, "fail",
                        "fpga/cmac-remote-fault", "CMAC 1"),
    "cmac-all-ones": Case("0x8204: 0xFFFFFFFF\n", "fail", "fpga/no-answer"),
    "cmac-lane": Case("stat_rx_block_lock[19:0] = 20'hf83ff\n", "fail", "fpga/cmac-lanes",
                      "'lane': 2"),
    "cmac-csv": Case("Sample in Buffer,Sample in Window,TRIGGER,u0/stat_rx_aligned,"
                     "u0/stat_rx_synced[19:0]\nRadix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,HEX\n"
                     "0,0,1,0,00000\n", "fail", "fpga/cmac-no-lock"),
    "other-registers": Case("0x1204: 0x000000C0\n", "unknown"),
    "gt-rx-reset": Case("[CMAC] gt0_rxresetdone_out = 0\n[CMAC] gt0_txresetdone_out = 1\n", "fail",
                        "fpga/gt-reset", "RX reset"),
    "gt-lane": Case("gt_rxresetdone 4'b1011\n", "fail", "fpga/gt-reset", "'lane': 2"),
    "gt-clock-first": Case("stat_rx_aligned=0 gtwiz_reset_tx_done_out=0 qpll0lock_out=0\n", "fail",
                           "fpga/gt-clock"),
    "gt-done": Case("gt0_rxresetdone_out = 1\ngt0_txresetdone_out = 1\n", "pass"),
    "ernic": Case(ernic(ERRBUFWPTR=0, OUTIOPKTCNT=0x10000, INSRRPKTCNT=0, INAMPKTCNT=1,
                        STATQPi=0x1f0200, SQPIi=1, CQHEADi=1), "pass"),
    "ernic-unanswered": Case(ernic(ERRBUFWPTR=0, OUTIOPKTCNT=0x10000, INSRRPKTCNT=0, INAMPKTCNT=0,
                                   SQPIi=1, CQHEADi=0), "fail", "fpga/ernic-unanswered"),
    "ernic-both-boards": Case(ernic(ERRBUFWPTR=0, OUTIOPKTCNT=1, INSRRPKTCNT=0, INAMPKTCNT=0) +
                              ernic(ERRBUFWPTR=3), "fail", "fpga/ernic-rejected", "3 received"),
    "ernic-fatal": Case(ernic(STATQPi=0x620001), "fail", "fpga/ernic-qp-fatal", "remote access"),
    "ernic-no-mac": Case(ernic(MACDESADDLSBi=0, MACDESADDMSBi=0), "fail", "fpga/ernic-no-peer-mac"),
}
