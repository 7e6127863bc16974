"""Writes tests/data/saved: checkpoints, batches, shards and tables, as training scripts really save them."""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import json
import random
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.torch
import torch

FOLDER = Path(__file__).resolve().parent.parent / "data" / "saved"
WEIGHTS = {"cell.weight": torch.tensor([[1.0, 2.0], [3.0, 4.0]]), "cell.bias": torch.tensor([5.0, 6.0])}
X, H, C = torch.tensor([1.0]), torch.tensor([2.0]), torch.tensor([3.0])


class State(NamedTuple):
    h: torch.Tensor
    c: torch.Tensor


@dataclasses.dataclass
class Sample:
    x: torch.Tensor
    h: torch.Tensor
    c: torch.Tensor
    source: str


class Stage(enum.Enum):
    FIT = "fit"


class AttributeDict(dict[str, Any]):
    """Lightning keeps hyperparameters in one of these."""


class Trap:
    """Unpickling it in Python would make a file."""

    def __reduce__(self) -> tuple[Any, ...]:
        return open, ("pickle-was-run", "w")


def save_checkpoints() -> None:
    looped = argparse.Namespace(lr=0.1, stage=Stage.FIT)
    looped.itself = looped
    checkpoint = {
        "epoch": 7,
        "state_dict": collections.OrderedDict({f"model.{key}": value for key, value in WEIGHTS.items()}),
        "hyper_parameters": AttributeDict(args=looped, folder=PurePosixPath("runs/7"), act=torch.nn.functional.relu),
        "callbacks": {Stage.FIT: {"best": np.float64(0.5), "every": datetime.timedelta(1)}},
        "rng": {"python": random.Random(0).getstate(), "numpy": np.random.default_rng(0)},
        "history": collections.defaultdict(list, loss=[np.float32(1)], recent=collections.deque([1.0])),
        "odd": [torch.ones(1, dtype=torch.complex64), torch.eye(2).to_sparse(), X.to(torch.float8_e4m3fn), 2**3000],
        "more": [functools.partial(max, 1), frozenset([1]), bytearray(2), range(3), torch.nn.ReLU(), Trap()],
    }
    torch.save(checkpoint, FOLDER / "lightning.pt")
    torch.save(checkpoint, FOLDER / "protocol5.pt", pickle_protocol=5)
    torch.save({**WEIGHTS, "cell.bias": np.ones(2)}, FOLDER / "numpy_bias.pt")


def save_batches() -> None:
    batches = {
        "tuple": (X, H, C),
        "nested_tuple": (X, (H, C)),
        "named_tuple": (X, State(H, C)),
        "named_tuple_in_dict": {"state": State(H, C), "x": X},
        "nested_dict": {"state": {"c": C, "h": H}, "x": X},
        "dict_in_tuple": (X, {"c": C, "h": H}),
        "args_and_kwargs": ((X,), {"state": {"c": C, "h": H}}),
        "with_strings": [X, ["ann", "bo"], H, C],
        "under_a_key": {"step": 7, "batch": (X, H, C)},
        "flat_under_a_key": {"step": 7, "batch": {"c": C, "h": H, "x": X}},
        "dataclass": Sample(X, H, C, "a.txt"),
        "user_dict": collections.UserDict(c=C, h=H, x=X),
        "with_none": (X, None, C),
    }
    for name, batch in batches.items():
        torch.save(batch, FOLDER / f"{name}.pt")
    np.savez(FOLDER / "positional.npz", X, H, C)
    np.savez(FOLDER / "strings.npz", x=X, names=np.array(["ann"]), extra=np.array({}), day=np.datetime64("2020"))


def save_shards() -> None:
    """The layout of save_pretrained, without its dependencies."""
    folder = FOLDER / "shards"
    folder.mkdir(exist_ok=True)
    places = {key: f"model-{number:05}-of-00002.safetensors" for number, key in enumerate(WEIGHTS, 1)}
    for key, shard in places.items():
        safetensors.torch.save_file({key: WEIGHTS[key]}, folder / shard, metadata={"format": "pt"})
    index = {"metadata": {"total_size": 24}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")


def save_tables() -> None:
    """Each holds the same two rows of three numbers."""
    folder = FOLDER / "tables"
    folder.mkdir(exist_ok=True)
    plain = pd.DataFrame([[7, 8.5, 9.5], [4, 5.5, -6.0]])
    named = plain.set_axis(["a", "b", "c"], axis=1)
    plain.to_csv(folder / "default.csv")
    plain.to_csv(folder / "no_index.csv", index=False)
    plain.rename(columns={2: "label"}).to_csv(folder / "added_label.csv", index=False)
    plain.to_csv(folder / "german.csv", sep=";", decimal=",")
    pd.read_csv(folder / "default.csv").to_csv(folder / "saved_twice.csv")
    pd.read_csv(folder / "default.csv").to_csv(folder / "saved_twice_no_index.csv", index=False)
    named.reset_index().to_csv(folder / "reset_index.csv", index=False)
    named.to_csv(folder / "no_index_label.csv", index_label=False)
    named.to_csv(folder / "quote_all.tsv", sep="\t", quoting=1)
    named.set_axis(pd.MultiIndex.from_tuples([("u", 1), ("v", 2)])).to_csv(folder / "two_indices.csv")
    named.set_axis(["a; b\n# c", 'say "1,2"']).to_csv(folder / "text_index.csv")
    named.set_axis(pd.date_range("2020-01-01 10:00", periods=2)).to_csv(folder / "time_index.csv")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    save_checkpoints()
    save_batches()
    save_shards()
    save_tables()
