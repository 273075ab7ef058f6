"""The share of a core that the monitor takes, beside a command of few processes and one of many. Exits 1 on a miss."""

import sys
import time

import toolkit

SECONDS, BAR = 8, 0.01

toolkit.measure("true")  # Loads the libraries.
shares = []
for processes in (1, 200):
    before = time.process_time()
    measured = toolkit.measure(["sh", "-c", f"for i in $(seq {processes}); do sleep {SECONDS} & done; wait"])
    shares.append((time.process_time() - before) / measured.usage.seconds)
    print(f"{'ok  ' if shares[-1] < BAR else 'MISS'} {processes} processes: {shares[-1]:.2%} of a core")
sys.exit(max(shares) >= BAR)
