"""Ctrl-C during a compilation, the end of the process, and forks."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

START = """
import multiprocessing, os, signal, threading, time
import numpy as np, shoal
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def run(script: str, **variables: str) -> str:
    command = [sys.executable, "-c", START + dedent(script)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_ctrl_c_stops_a_compilation(tmp_path: Path, root: Path) -> None:
    """This compiler sends the Ctrl-C itself, and never finishes."""
    compiler = tmp_path / "c++"
    compiler.write_text(f"#!/bin/sh\nkill -{signal.SIGINT:d} $PPID\nexec sleep 600\n")
    compiler.chmod(0o700)
    script = f"""
        case = lambda: shoal.run_case("{root}/examples/dam_break/case.toml", "{tmp_path}/output", device="cpu")
        u = shoal.zeros(3, device="cpu")
        step = shoal.compile(lambda: u.fill(1))
        for work in step.run, step.prepare, lambda: u.fill(2), lambda: shoal.benchmark(step), case:
            try:
                work()
            except KeyboardInterrupt:
                print(step.steps_run, u)
    """
    assert run(script, SHOAL_CXX=str(compiler)) == "0 [0. 0. 0.]\n" * 5


def test_ctrl_c_stops_the_compilation_of_a_model(tmp_path: Path) -> None:
    compiler = tmp_path / "c++"
    compiler.write_text(
        f'#!/bin/sh\n[ -e {tmp_path}/slow ] && kill -{signal.SIGINT:d} $PPID && exec sleep 600\nexec c++ "$@"\n'
    )
    compiler.chmod(0o700)
    script = f"""
        model = shoal.Ocean(shoal.Grid(x=(0, 1, 4), z=(-1, 0, 4), device="cpu"), dt=1)
        open("{tmp_path}/slow", "w").close()
        try:
            model.advance(1)
        except KeyboardInterrupt:
            print(model.time)
    """
    assert run(script, SHOAL_CXX=str(compiler), SHOAL_THREADS="1") == "0.0\n"


def test_the_process_ends_while_daemon_threads_work(device: str) -> None:
    script = """
        def steps(u): shoal.compile(lambda: u.fill(u[0] + 1), tune=False).run(10**15)
        def statements(u):
            while True: u += 1
        def recordings(u):
            while True: shoal.compile(lambda: u.fill(time.sleep(0.001) or 1))
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.5)
        holds_up_the_end = Slow()
        for work in steps, statements, recordings:
            threading.Thread(target=work, args=[shoal.zeros(1000)], daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert run(script, SHOAL_DEVICE=device) == "done\n"


@pytest.mark.parametrize("gpu", ["opencl", "cuda"])
def test_a_forked_worker_has_the_cpu_and_is_refused_the_gpu(gpu: str, request: pytest.FixtureRequest) -> None:
    script = """
        def total(device):
            try:
                return float((shoal.zeros(3, device=device) + 1).sum())
            except shoal.Error as error:
                shoal.synchronize()
                return "spawn" in str(error)
        print(total(None), total("cpu"))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map(total, [None, "cpu"]))
    """
    variables = {"SHOAL_DEVICE": request.getfixturevalue(gpu), "PYTHONWARNINGS": "ignore::DeprecationWarning"}
    assert run(script, **variables) == "3.0 3.0\nTrue 3.0\n"


def test_the_kernels_of_dropped_programs_are_unloaded(tmp_path: Path) -> None:
    """This compiler gives the same library each time, which is quick."""
    compiler = tmp_path / "c++"
    compiler.write_text(
        f'#!/bin/sh\nfor word; do [ "$last" = -o ] && out=$word; last=$word; done\n'
        f'[ -e {tmp_path}/first ] || {{ c++ "$@" && cp "$out" {tmp_path}/first; }}\ncp {tmp_path}/first "$out"\n'
    )
    compiler.chmod(0o700)
    script = """
        u = shoal.zeros(3, device="cpu")
        for count in range(1, 201):
            shoal.compile(lambda: u.fill(count + 0.5), tune=False).prepare()
            if count % 100 == 0:
                print(len({line.split()[-1] for line in open("/proc/self/maps") if "/kernels/" in line}))
    """
    assert run(script, SHOAL_CXX=str(compiler), SHOAL_CACHE=str(tmp_path / "kernels")) == "64\n64\n"
