"""The inputs of the benchmark programs: for each name, its shape and the spread of its normal values."""

Inputs = dict[str, tuple[tuple[int, ...], float]]

INPUTS: dict[str, Inputs] = {
    "rnn": {"xs": ((1000, 1, 64), 1), "h": ((1, 64), 1), "w": ((64, 64), 0.2), "u": ((64, 64), 0.05)},
    "lstm": {
        "xs": ((200, 32, 128), 1),
        "h": ((32, 128), 0.1),
        "c": ((32, 128), 0.1),
        "w": ((128, 512), 0.05),
        "u": ((128, 512), 0.05),
        "b": ((512,), 0.1),
    },
    "sinkhorn": {"cost": ((256, 256), 0.2)},
    "pendulum": {"q": ((256,), 0.5), "p": ((256,), 0.5), "stiffness": ((256,), 1)},
    "equilibrium": {"x": ((256, 512), 1), "w": ((512, 512), 0.035)},
}
