"""Tests send Ctrl-C to programs, which would inherit a background job's ignoring it."""

import signal

signal.signal(signal.SIGINT, signal.default_int_handler)
