import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from replay import Recording, Replay

from backstep import launcher

MODEL = """
import sys, torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(3, 3)

    def forward(self, x, factor):
        for t in range(3):
            x = nn.functional.dropout(self.cell(x), 0.1)
        return {"loss": (x.pow(2).sum() * factor.mean()).sqrt()}

torch.manual_seed(0)
model = Model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
data = [{"x": torch.randn(3), "factor": torch.tensor(float(sys.argv[1]) if i == 7 else 1.0)} for i in range(10)]
"""
PLAIN = """
for epoch in range(2):
    for batch in torch.utils.data.DataLoader(data):
        optimizer.zero_grad()
        loss = model(**batch)["loss"]
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        print(loss.item(), norm.item())
"""


@pytest.fixture
def launch(monkeypatch, capsys):
    """Runs the launcher in this process, since importing PyTorch takes seconds."""

    def run(loop, *words):
        Path("train.py").write_text(MODEL + loop)
        monkeypatch.setattr(sys, "argv", ["backstep", *map(str, words)])
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        try:
            status = launcher.main() or 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def assert_bad_step(number, path="bad-step.backstep"):
    recording = Recording(path)
    assert recording.header["step"] == number and recording.header["gaps"] == []
    assert any(name.endswith("cell.weight") and g.isnan().all() for name, g in Replay(recording).gradients.items())
    return recording


def test_the_first_bad_step_is_kept_and_not_made(launch):
    status, out, err = launch(PLAIN, "train.py", 0)
    assert status == 1 and "step 7 is bad" in err and len(out.splitlines()) == 7
    recording = assert_bad_step(7)
    assert [recording.trips(call) for call in recording.calls("addmm")] == [[0], [1], [2]]
    assert set(recording.outside("input")) == {"x", "factor"}
    assert list(recording.sources) == ["train.py"]


def test_a_healthy_run_is_unchanged_and_logged(launch):
    status, out, _ = launch(PLAIN, "--log", "log.csv", "train.py", 1)
    plain = subprocess.run([sys.executable, "train.py", "1"], capture_output=True, text=True, check=True)
    assert status == 0 and out == plain.stdout and not Path("bad-step.backstep").exists()
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert [(int(row["step"]), int(row["epoch"])) for row in rows] == [(step, step // 10) for step in range(20)]
    for row, line in zip(rows, out.splitlines(), strict=True):
        assert [float(row["loss"]), float(row["gradient_norm"])] == pytest.approx(list(map(float, line.split())), 1e-5)
        assert 0 < float(row["update_ratio:cell.weight"]) < 0.01


def test_a_step_can_be_asked_for(launch):
    status, _, err = launch(PLAIN, "--step", 3, "--out", "three.backstep", "train.py", 1)
    assert status == 1 and "step 3" in err and Recording("three.backstep").header["step"] == 3
    status, _, err = launch(PLAIN, "--step", 99, "train.py", 1)
    assert status == 2 and "no step 99" in err


def test_early_steps_can_run_unrecorded(launch):
    assert launch(PLAIN, "--from-step", 7, "train.py", 0)[0] == 1
    assert_bad_step(7)


@pytest.mark.parametrize("first", [0, 7])
def test_a_spike_is_seen_before_clipping(launch, first):
    status, _, err = launch(PLAIN, "--spike", 50, "--from-step", first, "train.py", 1e8)
    assert status == 1 and "step 7 is bad" in err and "running median" in err
    assert launch(PLAIN, "--spike", 5, "--from-step", first, "train.py", 1)[0] == 0


def test_accumulation_is_one_step(launch):
    loop = """
for index, batch in enumerate(data):
    model(**batch)["loss"].backward()
    if index % 2:
        optimizer.step()
        optimizer.zero_grad()
"""
    assert launch(loop, "train.py", 0)[0] == 1
    assert len(assert_bad_step(3).of_kind("backward")) == 2


def test_an_update_by_hand_ends_a_step(launch):
    loop = """
for batch in data:
    model.zero_grad()
    model(**batch)["loss"].backward()
    for parameter in model.parameters():
        parameter.data -= 0.01 * parameter.grad
"""
    assert launch(loop, "train.py", 0)[0] == 1
    assert_bad_step(7)


def test_a_scaler_may_overflow_until_its_scale_is_below_one(launch):
    loop = """
scaler = torch.amp.GradScaler("cpu", init_scale=4.0)
for _ in range(9):
    optimizer.zero_grad()
    scaler.scale(model(**data[7])["loss"]).backward()
    scaler.step(optimizer)
    scaler.update()
"""
    assert launch(loop, "train.py", 0)[0] == 1
    assert assert_bad_step(3).header["loss_scale"] == 0.5


def test_a_step_that_raises_is_kept(launch):
    status, _, err = launch(PLAIN.replace("loss.backward()", "loss @ loss"), "train.py", 1)
    assert status == 1 and "step 0 raised RuntimeError" in err and "Traceback" in err and "launcher.py" not in err
    assert Recording("bad-step.backstep").header["exception"]["type"] == "RuntimeError"


def test_the_scripts_own_exit_status_is_kept(launch):
    assert launch("sys.exit(5)", "train.py", 1, "--out")[0] == 5


@pytest.mark.parametrize("words", [[], ["none.py"], ["--step", "-1", "train.py"], ["--out", "a/b", "train.py"]])
def test_bad_options_are_refused(launch, words):
    assert launch(PLAIN, *words)[0] == 2


def test_lightning(launch):
    pytest.importorskip("lightning")
    loop = """
import lightning

class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = model

    def training_step(self, batch):
        return self.model(**batch)

    def configure_optimizers(self):
        return optimizer

trainer = lightning.Trainer(max_epochs=1, accelerator="cpu", barebones=True, gradient_clip_val=1)
trainer.fit(Task(), torch.utils.data.DataLoader(data))
"""
    assert launch(loop, "train.py", 0)[0] == 1
    assert "model.cell.weight" in assert_bad_step(7).outside("parameter")


def test_hugging_faces_trainer(launch):
    pytest.importorskip("transformers")
    pytest.importorskip("accelerate")
    loop = """
from transformers import Trainer, TrainingArguments

class InOrder(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(data)

options = TrainingArguments(
    "out", per_device_train_batch_size=1, gradient_accumulation_steps=2, max_steps=5, use_cpu=True, report_to=[]
)
Trainer(model, options, train_dataset=InOrder()).train()
"""
    assert launch(loop, "train.py", 0)[0] == 1
    assert "cell.weight" in assert_bad_step(3).outside("parameter")


@pytest.mark.skipif(not torch.distributed.is_available(), reason="needs torch.distributed")
def test_each_rank_writes_its_own_file():
    loop = """
import os, pathlib
rank = int(os.environ["RANK"])
torch.distributed.init_process_group("gloo", pathlib.Path("store").absolute().as_uri(), rank=rank, world_size=2)
parallel = nn.parallel.DistributedDataParallel(model)
for batch in data[rank::2]:
    optimizer.zero_grad()
    loss = parallel(**batch)["loss"]
    total = loss.detach().clone()
    torch.distributed.all_reduce(total)
    (loss / total).backward()
    optimizer.step()
"""
    Path("train.py").write_text(MODEL + loop)
    command = [sys.executable, "-m", "backstep", "train.py", "0"]
    environment = {**os.environ, "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen(command, env={**environment, "RANK": str(rank)}) for rank in range(2)]
    try:
        assert [rank.wait(200) for rank in ranks] == [1, 1]
    finally:
        for rank in ranks:
            rank.kill()
    assert "cell.weight" in assert_bad_step(3, "bad-step.rank1.backstep").outside("parameter")
    healthy = Recording("bad-step.rank0.backstep")
    assert healthy.calls("allreduce_")[0]["results"] and Replay(healthy).gradients["cell.weight"].isfinite().all()
