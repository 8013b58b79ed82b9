"""Stands in for `adb shell`: runs the command in a real shell, over a made-up phone's files.

The phone's clock moves on a second each time that it is read. Its folder is this program's own,
and the words in the file `faults` there say what is wrong with it.
"""

import os
import subprocess
import sys
from pathlib import Path

home = Path(sys.argv[0]).parent
faults = (home / "faults").read_text().split()
*options, verb, command = sys.argv[1:]
assert verb == "shell" and options in ([], ["-s", "phone1"])
clock = home / "seconds"
now = (int(clock.read_text()) if clock.exists() else -1) + ("/proc/uptime" in command)
clock.write_text(str(now))
now = max(now, 0)
if "absent" in faults or ("pulled" in faults and now > 2):
    sys.exit("* daemon started successfully\nerror: no devices/emulators found")

# Cores 0 and 1 are little, and half their time is at each of two steps. Core 4 is big.
little = f"300000 {900 + 50 * now}\n600000 {70 + 50 * now}\n1200000 5\n"
big = f"600000 8\n1200000 0\n2000000 {100 * now}\n"
files = {
    "proc/uptime": f"{500 + now}.25 900.00\n",
    "proc/stat": "cpu  1 1 1 1 1 1 1 0 0 0\n"
    + "".join(
        f"cpu{core} {busy * now} 0 0 {(90 - busy) * now} {10 * now} 0 0 0 7 7\n"
        for core, busy in ((0, 40), (1, 20), (4, 10))
    ),
}
for core, related, steps in ((0, "0 1", little), (1, "0 1", little), (4, "4", big)):
    files[f"sys/devices/system/cpu/cpu{core}/cpufreq/related_cpus"] = related + "\n"
    files[f"sys/devices/system/cpu/cpu{core}/cpufreq/stats/time_in_state"] = steps
if "no-mali" not in faults and command.startswith("su -c"):
    for name, count in (("gp_pp", 128), ("gp", 64), ("pp", 32)):
        files[f"sys/kernel/debug/mali0/utilization_{name}"] = f"{count}\n"
if "no-stat" in faults:
    del files["proc/stat"]
for name, text in files.items():
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(text)

ms = 0 if "charging" in faults else 1000 * now
statistics = (
    f"9,0,l,bt,0,{ms},{ms}\n9,0,l,gwfl,{ms},{ms},0,0,0\n9,1000,l,m,9,9,9,9,9\n"
    f"9,0,l,gwfcd,{ms // 2},{ms // 10},0,0,{ms // 20}\n9,0,l,m,{ms},0,0,0,{ms // 4},0\n"
)
tools = f"""
settings() {{ echo 51; }}
dumpsys() {{ if [ $1 = power ]; then echo '  mWakefulness=Awake'; else echo '{statistics}'; fi; }}
su() {{ {"echo su: not found" if "no-root" in faults else 'eval "$2"'}; }}
"""
if not command.startswith("su"):
    command = command.replace("/sys/kernel/debug", "/forbidden")
for folder in ("/sys/", "/proc/", "/forbidden"):
    command = command.replace(f" {folder}", f" .{folder}")
shell = subprocess.run(["/bin/sh", "-c", tools + command], cwd=home, stdout=subprocess.PIPE)
# As old phones do, which answer through a terminal.
os.write(1, shell.stdout.replace(b"\n", b"\r\n"))
