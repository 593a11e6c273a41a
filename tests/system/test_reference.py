"""The manual's signatures and the commands' options are those that the routines register."""

import re
import subprocess
import sys

from harness import ROOT


def test_the_reference_page_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/reference.py", tmp_path / "reference.md"], check=True)
    assert (ROOT / "docs/reference.md").read_text() == (tmp_path / "reference.md").read_text(), (
        "run ./dev exec python tools/reference.py"
    )


def test_a_routines_command_offers_every_parameter_with_its_choices_and_default(cli):
    commands = set(re.findall(r"^  ([a-z-]+) +[A-Z]", cli("--help").stdout, re.MULTILINE))
    routines = [routine for routine in cli.json("kernels")["routines"] if routine["name"] in commands]
    assert {"solve", "eigsh", "pairwise", "fft", "reshape"} <= {routine["name"] for routine in routines}
    for routine in routines:
        text = cli(routine["name"], "--help").stdout
        assert text.startswith(routine["summary"])
        for name, kind, default in re.findall(r"(\w+): ([^,=)]+?)(?: = ([^,)]+))?[,)]", routine["signature"]):
            option = "--" + ("no-" if default == "true" else "") + name.replace("_", "-")
            line = re.search(rf"^  (-\w,)?({option}|{name.upper()}) .*", text, re.MULTILINE)
            assert line, f"{routine['name']} has lost {name}"
            if "|" in kind:
                assert kind in line[0] and line[0].endswith(f"Default: {default}.")
