"""The output of many hosts, in one file: each is judged on its own evidence."""
from rdma_pastes import CASES, LINK, ROCE_100, bandwidth, ethtool, ip_link, prompt

from support.doctor import diagnose

NARROW = ("mlx5_core 0000:01:00.0: 31.504 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe "
          "x4 link at 0000:00:01.0 (capable of 126.016 Gb/s with 8.0 GT/s PCIe x16 link)\n")


def on_each(count, text):
    return "".join(prompt(f"node{n}", "look") + text for n in range(count))


def hosts_with(diagnosis, name):
    return [(finding["where"]["host"], finding["severity"])
            for finding in diagnosis.report["findings"] if finding["id"] == name]


def test_hosts_that_start_one_after_another_have_lost_no_link(linkrig):
    assert diagnose(linkrig, text=on_each(9, CASES["link-comes-up"].text)).ids() == []


def test_a_link_that_flaps_is_its_own_hosts(linkrig):
    found = diagnose(linkrig, text=on_each(3, CASES["link-comes-up"].text)
                     + prompt("node7", "dmesg") + CASES["link-flaps"].text)
    assert hosts_with(found, "rdma/link-drops") == [("node7", "fault")]
    assert "eth2 lost its link 6 times" in found.report["cause"]


def test_interrupts_are_crowded_on_one_host_and_not_across_hosts(linkrig):
    crowded = CASES["interrupts-crowded"].text
    found = diagnose(linkrig, text=on_each(4, crowded.splitlines(keepends=True)[0])
                     + prompt("node7", "look") + crowded
                     + prompt("node8", "look") + crowded.replace("90000  3", "3  90000", 1))
    assert hosts_with(found, "rdma/interrupts-crowded") == [("node7", "warning")]


def test_a_host_is_joined_across_commands_however_many_lie_between(linkrig):
    found = diagnose(linkrig, text=on_each(200, LINK + ip_link(4096))
                     + on_each(200, ethtool("yes")))
    assert hosts_with(found, "rdma/path-mtu") == [(f"node{n}", "warning") for n in range(200)]
    assert {finding["where"]["device"] for finding in found.report["findings"]} == {"mlx5_0"}


def test_a_slow_run_is_put_down_to_its_own_hosts_slot(linkrig):
    found = diagnose(linkrig, text=on_each(1, ROCE_100 + bandwidth(28)) + on_each(3, NARROW))
    assert hosts_with(found, "pcie/downgraded") == [
        ("node0", "fault"), ("node1", "warning"), ("node2", "warning")]


def test_a_port_is_spare_beside_its_own_card_and_not_beside_a_namesake(linkrig):
    def card(*states):
        return "CA 'mlx4_0'\n" + "".join(f"\tPort {number}:\n\t\tState: {state}\n"
                                         for number, state in enumerate(states, 1))

    found = diagnose(linkrig, text=card("Active", "Down") * 3 + card("Down"))
    assert [finding["where"]["line"] for finding in found.report["findings"]
            if finding["id"] == "rdma/port-down" and finding["severity"] == "fault"] == [18]
