import hashlib
import queue
import subprocess
import sys
import threading

jobs, digests = queue.Queue(maxsize=2), {}


def work():
    while (number := jobs.get()) is not None:
        text = str(sum(i * i for i in range(number * 500))) * 500
        digests[number] = hashlib.sha256(text.encode()).hexdigest()[:8]


threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
for job in [*range(12), None, None, None]:
    jobs.put(job)
for thread in threads:
    thread.join()
print(sorted(digests.items()))

child = subprocess.run("sort -r; exit 9", shell=True, input=b"a\nc\nb\n", capture_output=True)
print(child.returncode, child.stdout)
sleeper = subprocess.Popen(["sleep", "100"])
sleeper.terminate()
print(sleeper.wait())
sys.exit(6)
