"""Computes beneath 20 frames of as many functions. With "c", each is called through C."""
import sys

call = "(*[])" if sys.argv[1] == "c" else "()"
exec(f"def handle_request_19():\n for n in range({sys.argv[2]}): pass")
for n in range(1, 19):
    exec(f"def handle_request_{n}(): handle_request_{n + 1}{call}")
handle_request_1()
