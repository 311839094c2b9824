"""Has the workers of a pool load the test library. The second argument is how they are started."""
import ctypes
import multiprocessing
import sys


def job(path: str) -> None:
    library = ctypes.CDLL(path)
    library.library_solve(4)
    library.library_save()


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    workers = [context.Process(target=job, args=[sys.argv[1]]) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
