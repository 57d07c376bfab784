"""usage: flawed_agent.py FLAW AGENT...

A device with one flaw: it stands between the bench and a sound agent, and alters what passes.
"""
import os
import signal
import subprocess
import sys
import threading

FLAWS = {}


def flaw(function):
    """A flaw takes a command's name and fields, and returns the fields of the reply."""
    FLAWS[function.__name__] = function
    return function


class Agent:
    def __init__(self, argv):
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, bufsize=1)
        self.process.stdout.readline()

    def ask(self, name, fields):
        print(1, name, words(fields), file=self.process.stdin)
        _, _, outcome, *rest = self.process.stdout.readline().split()
        assert outcome == "ok", rest
        return parse(rest)

    def flip(self, at, mask):
        value = self.ask("peek", {"at": at})["value"]
        self.ask("poke", {"at": at, "value": value ^ mask})


def parse(pairs):
    def value(key, text):
        return int(text, 0) if key != "gid" and text[:1].isdigit() else text

    return {key: value(key, text) for key, text in (pair.split("=") for pair in pairs)}


def words(fields):
    return " ".join(f"{key}={value}" for key, value in fields.items())


@flaw
def flips_a_bit_of_byte_100(agent, name, fields):
    if name == "post" and fields["len"] > 100:
        agent.flip(fields["at"] + 100, 0x10)
    return agent.ask(name, fields)


@flaw
def pads_writes(agent, name, fields):
    if name == "post":
        fields["len"] += -fields["len"] % 4
    return agent.ask(name, fields)


@flaw
def drops_the_last_byte(agent, name, fields):
    if name == "post" and fields["len"] > 4096:
        fields["len"] -= 1
    return agent.ask(name, fields)


@flaw
def ignores_low_address_bits(agent, name, fields):
    if name == "post":
        fields["raddr"] &= ~63
    return agent.ask(name, fields)


@flaw
def receives_one_byte_late(agent, name, fields):
    if name == "recv":
        fields["at"] += 1
    return agent.ask(name, fields)


@flaw
def reverses_immediates(agent, name, fields):
    if "imm" in fields:
        fields["imm"] = int.from_bytes(fields["imm"].to_bytes(4, "big"), "little")
    return agent.ask(name, fields)


@flaw
def has_32_bit_atomics(agent, name, fields):
    if name == "post" and "value" in fields:
        fields["value"] &= 0xffffffff
    return agent.ask(name, fields)


@flaw
def sends_the_wrong_key_when_long(agent, name, fields):
    if name == "post" and fields["len"] >= 65536:
        fields["rkey"] ^= 0x55
    return agent.ask(name, fields)


@flaw
def ignores_the_path_mtu(agent, name, fields):
    if name == "connect":
        fields["mtu"] = 4096
    return agent.ask(name, fields)


def stalls(when):
    return lambda agent, name, fields: (
        {} if name == "post" and when(fields) else agent.ask(name, fields))


FLAWS["stalls_above_4096"] = stalls(lambda work: work["op"] == "write" and work["len"] > 4096)
FLAWS["stalls_below_64"] = stalls(lambda work: 0 < work["len"] < 64)
FLAWS["never_sends"] = stalls(lambda work: True)


@flaw
def dies_at_its_first_read(agent, name, fields):
    agent.dead = getattr(agent, "dead", False) or fields.get("op") == "read"
    if agent.dead and name == "connect":
        fields["peer-psn"] += 1 << 22
    return {} if agent.dead and name == "post" else agent.ask(name, fields)


@flaw
def hangs_at_its_first_read(agent, name, fields):
    if fields.get("op") == "read":
        agent.process.wait()
    return agent.ask(name, fields)


@flaw
def forgets_to_say_what_was_wrong(agent, name, fields):
    return {} if name == "verify" else agent.ask(name, fields)


@flaw
def streams_from_the_wrong_place(agent, name, fields):
    if name == "stream":
        fields["at"] += 64
    return agent.ask(name, fields)


@flaw
def cannot_stream(agent, name, fields):
    reply = agent.ask(name, fields)
    if name == "hello":
        reply["can"] = reply["can"].replace(",stream", "")
    return reply


@flaw
def hangs_in_a_stream(agent, name, fields):
    if name == "stream":
        agent.process.wait()
    return agent.ask(name, fields)


@flaw
def gets_ctrl_c_in_a_stream(agent, name, fields):
    """No flaw: as from a terminal, the signal reaches the bench and the device alike."""
    if name == "fill" and fields["len"] == 65536:
        agent.doomed = True
        threading.Timer(0.05, os.killpg, (0, signal.SIGINT)).start()
    if name == "destroy" and hasattr(agent, "doomed"):
        agent.process.wait()
    return agent.ask(name, fields)


@flaw
def has_no_counters(agent, name, fields):
    return {} if name == "counters" else agent.ask(name, fields)


@flaw
def is_a_small_write_target(agent, name, fields):
    """No flaw, but the least that firmware might offer."""
    assert name not in ("post", "recv", "echo", "stream", "counters"), name
    reply = agent.ask(name, fields)
    if name == "hello":
        reply = {key: reply[key] for key in ("version", "gid", "addr", "rkey")}
        reply.update(can="rc,serve-write,teleport", mtu=1024, memory=4096)
    return reply


@flaw
def chatters(agent, name, fields):
    """No flaw either: a console that echoes, logs and prompts."""
    print(f"0 {name} {words(fields)}\r\n[ 1.5] \x1b[1mlink up\r\n@lr 0 ok\r\nboard> ", end="")
    print("warning: low battery", file=sys.stderr)
    return agent.ask(name, fields)


def main(flaw_name, *argv):
    agent = Agent(argv)
    for line in filter(str.strip, sys.stdin):
        tag, name, *pairs = line.split()
        reply = FLAWS[flaw_name](agent, name, parse(pairs))
        print(f"@lr {tag} ok {words(reply)}", end="\r\n", flush=True)
    agent.process.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
