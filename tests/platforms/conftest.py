import os

# .ci/windows, .ci/aarch64 and .ci/minimum each make another Python, and name it here.
collect_ignore_glob = [] if "FULLROBIN_OTHER_PYTHON" in os.environ else ["test_*.py"]
