"""Loads the test library, calls it, and ends in the way that the second argument says."""
import ctypes
import multiprocessing
import signal
import sys

library, ending = ctypes.CDLL(sys.argv[1]), sys.argv[2]
# A shell that runs the tests in the background has the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


def job(saves: bool) -> None:
    library.library_solve(4)
    if saves:
        library.library_save()


job(False)
if ending == "ctrl-c":
    signal.raise_signal(signal.SIGINT)
elif ending == "caught":
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        job(False)
elif ending == "crash":
    ctypes.string_at(8)
elif ending.endswith("pool"):
    pool = multiprocessing.get_context("fork").Pool(2)
    pool.map(job, [ending == "saving pool"] * 8)
    pool.close()
    pool.join()
