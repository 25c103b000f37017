import os

os.environ.setdefault("MPLBACKEND", "agg")
# The tests run in several processes, whose small matrices gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
