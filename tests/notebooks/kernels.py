"""Jupyter kernels for nbval, forked from one process that has done the slow imports.

Those take three seconds, which is more than most notebooks need for their own work. Each kernel is
still a new process in its notebook's folder, with nothing of hybridlab loaded.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace

import psutil
from jupyter_client import BlockingKernelClient

SLOW = "matplotlib.pyplot xarray scipy.signal scipy.optimize sklearn.base ipykernel.debugger"
# nbval compares no picture, so each is drawn once and small, and not a second time to crop it.
PICTURES = "--InlineBackend.print_figure_kwargs={'bbox_inches': None, 'dpi': 50}"


class Kernels:
    """The process that forks them. It ends with its input, and its kernels end with it."""

    def __init__(self):
        inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # as a kernel sets it
        self.process = subprocess.Popen(
            [sys.executable, "-Xfrozen_modules=off", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | inline,
            text=True,
        )

    def start(self, cwd, startup_timeout, **_):
        """In place of `nbval.kernel.start_new_kernel`, with as much of a manager as nbval uses."""
        client = BlockingKernelClient()
        client.write_connection_file()
        print(json.dumps([client.connection_file, cwd]), file=self.process.stdin, flush=True)
        kernel = psutil.Process(int(self.process.stdout.readline()))

        def shutdown_kernel(now):
            with suppress(ProcessLookupError):
                os.killpg(kernel.pid, signal.SIGKILL)  # and any workers that it started
            client.cleanup_connection_file()

        client.start_channels(hb=False)
        client.wait_for_ready(startup_timeout)
        manager = SimpleNamespace(
            is_alive=kernel.is_running,
            interrupt_kernel=lambda: kernel.send_signal(signal.SIGINT),
            shutdown_kernel=shutdown_kernel,
        )
        return manager, client


def serve():
    del sys.path[0]  # this folder; IPython adds the notebook's
    gc.set_threshold(100_000)
    for module in SLOW.split():
        import_module(module)
    import pandas as pd
    from ipykernel.kernelapp import IPKernelApp
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()  # what Numba loads for its first kernel
    pd.options.display.max_columns = 20  # as when pandas is imported in a kernel
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that an ended kernel needs no waiting for
    while request := sys.stdin.readline():
        if not os.fork():
            connection_file, folder = json.loads(request)
            os.setsid()
            os.chdir(folder)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            print(os.getpid(), flush=True)
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            options = ["-f", connection_file, PICTURES]
            IPKernelApp.launch_instance(options, parent_handle=os.getppid())
            return


if __name__ == "__main__":
    serve()
