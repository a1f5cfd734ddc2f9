"""Counts the kernels and the memory traffic in the text of a compiled XLA program."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from presca_jax.nn.lanes import BETWEEN_TESTS

_HEADER = re.compile(r"(ENTRY )?%(\S+) \(.*\{")
_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = (.*?) ([a-z][\w-]*)\((.*?)\)(, .*)?")
_ARRAY = re.compile(r"\b(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]")
_NO_KERNEL = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all"}
_PARTIAL_READS = {"gather", "dynamic-slice", "slice"}
_UPDATE_OPERAND = {"scatter": 2, "dynamic-update-slice": 1}
_HOST = re.compile(r"custom_call @\w*callback|stablehlo\.(infeed|outfeed|send|recv)\b")


class Instruction(NamedTuple):
    name: str
    size: int  # of its result, in bytes
    opcode: str
    operands: list[str]
    attributes: str

    def called(self, role: str) -> list[str]:
        found = re.search(rf"\b{role}=(\{{[^}}]*\}}|%[^\s,]+)", self.attributes)
        return re.findall(r"%([^\s,}]+)", found[1]) if found else []


class Cost(NamedTuple):
    kernels: int = 0
    bytes: int = 0  # read and written; a slice or an update in place counts only its own part
    waits: int = 0  # loops and branches whose condition the host must read from the card


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


def calls_the_host(lowered_text: str) -> bool:
    return bool(_HOST.search(lowered_text))


class Module:
    """A loop whose length depends on the data counts once, and a branch as its dearest side."""

    def __init__(self, text: str) -> None:
        self.computations: dict[str, dict[str, Instruction]] = {}
        for line in text.splitlines():
            if header := _HEADER.fullmatch(line):
                body = self.computations[header[2]] = {}
                if header[1]:
                    self.entry = header[2]
            elif found := _INSTRUCTION.fullmatch(line):
                name, shape, opcode, operands, attributes = found.groups("")
                names = re.findall(r"%([^\s,]+)", operands)
                body[name] = Instruction(name, _size(shape), opcode, names, attributes)

    def whole(self) -> Cost:
        return self._cost(self.entry)

    def one_turn(self) -> Cost:
        """Of the outermost loop that launches most kernels."""
        loops = [i for i in self.computations[self.entry].values() if i.opcode == "while"]
        return max(map(self._turn, loops))

    def _turn(self, loop: Instruction) -> Cost:
        return total(map(self._cost, loop.called("body") + loop.called("condition")))

    def _cost(self, computation: str) -> Cost:
        body = self.computations[computation]
        return total([Cost(), *(self._cost_of(each, body) for each in body.values())])

    def _cost_of(self, one: Instruction, body: dict[str, Instruction]) -> Cost:
        if one.opcode in _NO_KERNEL or one.opcode.endswith("-done"):
            return Cost()
        if one.opcode == "while":
            if trips := re.search(r'known_trip_count":\{"n":"(\d+)', one.attributes):
                count = 1 if f'{BETWEEN_TESTS}/while"' in one.attributes else int(trips[1])
                return Cost(*(count * part for part in self._turn(one)))
            return total([self._turn(one), Cost(waits=1)])
        if one.opcode == "conditional":
            roles = ("branch_computations", "true_computation", "false_computation")
            dearest = max(self._cost(name) for role in roles for name in one.called(role))
            return total([dearest, Cost(waits=1)])
        if one.opcode == "call":
            return self._cost(*one.called("to_apply"))
        if one.opcode == "fusion":
            return Cost(1, _fused_bytes(self.computations[one.called("calls")[0]]))
        return Cost(1, one.size + sum(body[name].size for name in one.operands))


def _size(shape: str) -> int:
    return sum(
        math.prod(map(int, filter(None, sides.split(",")))) * int(bits or 8) // 8
        for bits, sides in _ARRAY.findall(shape)
    )


def _fused_bytes(body: dict[str, Instruction]) -> int:
    def read(value: Instruction) -> int:
        users = (each for each in body.values() if value.name in each.operands)
        return min(value.size, sum(read_by(user, value) for user in users))

    def read_by(user: Instruction, value: Instruction) -> int:
        if user.opcode in ("bitcast", "pad") and user is not root:
            return read(user)
        if user.operands[0] == value.name and user.opcode in _PARTIAL_READS:
            return user.size
        if user.operands[0] == value.name and user.opcode in _UPDATE_OPERAND:
            return written(user)
        return value.size

    def written(value: Instruction) -> int:
        if value.opcode in ("tuple", "bitcast"):
            return sum(written(body[name]) for name in value.operands)
        if value.opcode in _UPDATE_OPERAND:
            return min(value.size, body[value.operands[_UPDATE_OPERAND[value.opcode]]].size)
        return value.size

    *_, root = body.values()
    return written(root) + sum(read(each) for each in body.values() if each.opcode == "parameter")
