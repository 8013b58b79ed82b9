"""Dictionaries, strings, calls and small objects."""

import sys


class Entry:
    def __init__(self, word, weight):
        self.word, self.weight = word, weight


def draws(state=1):
    while True:
        state = (state * 1103515245 + 12345) % 2**31
        yield state >> 16


seen, total, numbers = {}, 0, draws()
for _ in range(int(sys.argv[1])):
    batch = []
    for i in range(500):
        word = f"w{next(numbers) % 5000}"
        seen[word] = seen.get(word, 0) + 1
        batch.append(Entry(word, seen[word] * 1000 + i))
    batch.sort(key=lambda entry: entry.weight)
    total += batch[250].weight + len(batch[0].word.upper())
print(total)
