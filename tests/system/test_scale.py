"""The runs of `./dev scale`, at a small size."""

import contextlib
from pathlib import Path

import pytest

from harness.namespaces import need_namespaces
from scale import real_agents, simulated_agents
from scale.switch import Switch, missing_for_delay


@pytest.mark.parametrize(("agents", "delay_ms"), [(12, 0), (3, 1)])
def test_agents_on_a_switch_compute_rightly_with_one_connection_a_pair(tmp_path, agents, delay_ms):
    need_namespaces()
    if delay_ms and (missing_for_delay() or not Path("/dev/net/tun").exists()):
        pytest.skip("a delay needs vde-switch, vde-wirefilter and /dev/net/tun")
    with contextlib.closing(Switch(agents, tmp_path)) as switch:
        if delay_ms:
            switch.delay(delay_ms)
        figures = real_agents.measure(switch, agents, tmp_path / "run", n=200, tile=32)
    assert figures["connections"] == (agents - 1) + 2
    assert figures["round_trip_ms"] >= delay_ms


def test_submissions_reach_each_of_many_simulated_agents(tmp_path):
    figures = simulated_agents.measure(128, tmp_path / "run", submissions=2, watch_seconds=0.1)
    assert len(figures["alone_ms"]) == len(figures["beside_ms"]) == 2
    assert figures["descriptors"] >= 2 * 128
