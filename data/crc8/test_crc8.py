import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge


def step(crc, byte):
    crc ^= byte
    for _ in range(8):
        crc = (crc << 1 ^ (0x07 if crc & 0x80 else 0)) & 0xFF
    return crc


@cocotb.test()
async def follows_the_polynomial(dut):
    cocotb.start_soon(Clock(dut.clk, 10, "ns").start(start_high=False))
    expected = 0
    await FallingEdge(dut.clk)
    for cycle in range(200):
        reset, valid, data = cycle % 90 == 0, random.random() < 0.7, random.getrandbits(8)
        dut.reset.value, dut.valid.value, dut.data.value = reset, valid, data
        await FallingEdge(dut.clk)
        expected = 0 if reset else step(expected, data) if valid else expected
        assert dut.crc.value == expected, f"crc is {dut.crc.value} and should be {expected:08b}"
