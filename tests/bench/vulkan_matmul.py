#!/usr/bin/env python3
"""Times a square float32 product on Vulkan in Backstep, ncnn and IREE, and fails if Backstep is not the fastest.

Needs numpy and one of: pip install ncnn; pip install iree-base-compiler iree-base-runtime.
Every time includes the copies to and from the device, and counts only after the result has matched NumPy's.
Each runtime takes its first Vulkan device, so where there are several, choose one with VK_ICD_FILENAMES.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Product = Callable[[], np.ndarray]


def ncnn_product(a: np.ndarray, b: np.ndarray) -> Product:
    import ncnn

    if ncnn.get_gpu_count() == 0:
        raise RuntimeError("it finds no Vulkan device")
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.load_param_mem("7767517\n3 3\nInput a 0 1 a\nInput b 0 1 b\nGemm product 2 1 a b c\n")
    net.load_model(ncnn.DataReaderFromEmpty())

    def product() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input("a", ncnn.Mat(a))
            extractor.input("b", ncnn.Mat(b))
            return np.array(extractor.extract("c")[1])

    return product


def iree_product(a: np.ndarray, b: np.ndarray) -> Product:
    from iree import compiler, runtime

    matrix = f"tensor<{len(a)}x{len(a)}xf32>"
    source = f"""func.func @product(%a: {matrix}, %b: {matrix}) -> {matrix} {{
        %zero = arith.constant dense<0.0> : {matrix}
        %c = linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%zero : {matrix}) -> {matrix}
        return %c : {matrix}
    }}"""
    module = runtime.load_vm_flatbuffer(compiler.compile_str(source, target_backends=["vulkan-spirv"]), driver="vulkan")

    def product() -> np.ndarray:
        # to_host() fails on a driver that imports host memory only by whole pages, as lavapipe does.
        result = module.product(a, b)
        device, source = result._device, result._buffer_view.get_buffer()
        target = device.allocator.allocate_buffer(
            int(runtime.MemoryType.HOST_LOCAL | runtime.MemoryType.DEVICE_VISIBLE),
            int(runtime.BufferUsage.TRANSFER_TARGET | runtime.BufferUsage.MAPPING_SCOPED),
            source.byte_length(),
        )
        copied = device.create_semaphore(0)
        device.queue_copy(source, target, [(copied, 0)], [(copied, 1)])
        copied.wait(1)
        return target.map().asarray(result.shape, result.dtype).copy()

    return product


PEERS = {"ncnn": ncnn_product, "iree": iree_product}


def require_product(name: str, got: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    expected = a.astype(np.float64) @ b
    if not np.linalg.norm(got - expected) <= 1e-5 * np.linalg.norm(expected):
        raise SystemExit(f"{name}'s product is wrong")


def peer_ms(name: str, a: np.ndarray, b: np.ndarray, repeat: int) -> float:
    product = PEERS[name](a, b)
    require_product(name, product(), a, b)
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        product()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def backstep_ms(program: str, a: np.ndarray, b: np.ndarray, repeat: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        model, inputs, out = (Path(scratch, name) for name in ("product.bir", "inputs.npz", "out.npz"))
        model.write_text("graph product(%a, %b) {\n    %c = matmul(%a, %b)\n    return %c\n}\n")
        np.savez(inputs, a=a, b=b)
        common = [str(model), "--inputs", str(inputs), "--device", "vulkan"]
        subprocess.run([program, "run", *common, "--out", str(out)], check=True, stdout=subprocess.DEVNULL)
        require_product("backstep", np.load(out)["c"], a, b)
        timed = [program, "bench", *common, "--mode", "run", "--repeat", str(repeat), "--json"]
        return float(json.loads(subprocess.check_output(timed))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backstep", required=True, help="path of the backstep program")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(filter(importlib.util.find_spec, PEERS)))
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--repeat", type=int, default=7)
    args = parser.parse_args()

    a, b = np.random.default_rng(0).normal(size=(2, args.size, args.size)).astype(np.float32)
    times = {"backstep": backstep_ms(args.backstep, a, b, args.repeat)}
    for name in args.peers:
        try:
            times[name] = peer_ms(name, a, b, args.repeat)
        except (RuntimeError, ValueError) as error:
            print(f"{name} does not run on this driver: {error}")
    for name, ms in times.items():
        print(f"{name:10}{ms:9.2f} ms {2 * args.size**3 / ms / 1e6:9.1f} GFLOPS")
    raise SystemExit(times["backstep"] > min(times.values()))


if __name__ == "__main__":
    main()
