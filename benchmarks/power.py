"""Times `blockwatt power` on a million rows of activity, beside Python's csv module reading them.

    python benchmarks/power.py [--rows N]

It fails if a million rows take over 5 s of CPU time, or if a total is wrong.
"""

import argparse
import json
import math
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_S = 5
MHZ, MA = (300, 900, 1500), (20, 60, 140)
CLUSTER = """<item name="cpu.cluster_power.cluster{0}">3</item>
  <array name="cpu.core_speeds.cluster{0}">
    <value>300000</value> <value>900000</value> <value>1500000</value></array>
  <array name="cpu.core_power.cluster{0}">
    <value>20</value> <value>60</value> <value>140</value></array>"""
PROFILE = f"""<device>
  <item name="cpu.active">10</item> <item name="cpu.idle">4</item>
  <item name="screen.on">70</item> <item name="screen.full">250</item>
  <item name="wifi.active">120</item> <item name="battery.capacity">3000</item>
  {CLUSTER.format(0)} {CLUSTER.format(1)}
</device>"""
PLAIN_READ = "import csv, sys\nfor row in csv.DictReader(open(sys.argv[1])): float(row['end_s'])"


def activity(rows):
    """Five rows a poll, in 20 tests; and the CPU's charge, added up row by row."""
    draw, cpu_mah = random.Random(1), 0
    lines = ["test,component,start_s,end_s,frequency_mhz,utilization,cluster,state"]
    for poll in range(rows // 5):
        test, start = f"test {poll * 100 // rows}", poll / 10
        span = f"{start:.1f},{start + 0.1:.1f}"
        little, big, gpu, screen, wifi = (round(draw.uniform(0, 100), 2) for _ in range(5))
        step = draw.randrange(3)
        lines += [
            f"{test},cpu,{span},{MHZ[step]},{little},0,",
            f"{test},cpu,{span},{MHZ[step]},{big},1,",
            f"{test},gpu,{span},,{gpu},,",
            f"{test},display,{span},,{screen},,",
            f"{test},wifi,{span},,{wifi},,active",
        ]
        busy = (little + big) / 100
        cpu_mah += (busy * (MA[step] + 3) + 10 * min(busy, 1)) * 0.1 / 3600
    return lines, cpu_mah


def timed(*command):
    """CPU seconds, wall seconds and the output."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run([sys.executable, "-P", *command], check=True, stdout=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - began, output.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    lines, cpu_mah = activity(rows)
    plain = "\n".join(lines)
    header, *body = lines
    random.Random(2).shuffle(body)
    saved = {
        "plain": plain,
        "decimal commas": plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "shuffled": "\n".join([header, *body]),
    }
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        profile, table = Path(folder, "profile.xml"), Path(folder, "activity.csv")
        profile.write_text(PROFILE)
        table.write_text(plain)
        peer_s, *_ = timed("-c", PLAIN_READ, table)
        print(f"{rows:,} rows; csv.DictReader alone takes {peer_s:.2f} s of CPU time")
        for name, text in saved.items():
            table.write_text(text)
            options = ("--profile", profile, "--activity", table, "--format", "json")
            cpu_s, wall_s, output = timed("-m", "blockwatt", "power", *options)
            is_right = math.isclose(json.loads(output)["totals"]["cpu_mah"], cpu_mah, rel_tol=1e-6)
            print(
                f"{name:<15}{cpu_s:5.2f} s CPU, {wall_s:5.2f} s wall, {cpu_s / peer_s:.1f}x"
                f"{'' if is_right else ', WRONG TOTAL'}"
            )
            failed |= not is_right or cpu_s > TARGET_S * max(rows / 1e6, 1)
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MiB")
    return failed


if __name__ == "__main__":
    sys.exit(main())
