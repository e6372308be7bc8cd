"""Ends while daemon threads call OpenCL without the GIL. The interpreter then frees their states."""

import ctypes
import sys
import threading

helper = ctypes.CDLL(sys.argv[1])
for _ in range(3):
    threading.Thread(target=helper.call_forever, daemon=True).start()
helper.await_calls(3)
