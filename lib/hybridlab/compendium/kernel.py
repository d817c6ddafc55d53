"""The IPython kernel of `reproduce`: `python -P -m hybridlab.compendium.kernel FILE FOLDER...`

FILE is Jupyter's connection file, and modules are looked for in the FOLDERs.
"""

import atexit
import gc
import sys


def main(connection_file: str, *folders: str) -> None:
    # Imports make many lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from ipykernel.kernelapp import IPKernelApp

    kernel = IPKernelApp.instance(ignore_cwd=True, log_level="ERROR")
    kernel.initialize(["-f", connection_file])
    # Every notebook needs this, and it loads while the runner is loading Papermill.
    import hybridlab.compendium.report  # noqa: F401

    sys.path[:0] = folders  # only now, so that a user's `signal.py` cannot stop the kernel
    kernel.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
