"""Runs a recording with PyTorch, from docs/recording-format.md alone: it shares no code with the package."""

import json
import struct
import zipfile

import torch

DTYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I32": torch.int32,
    "I64": torch.int64,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}


class Recording:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.manifest = json.loads(archive.read("project.json"))
            self.header = json.loads(archive.read(self.manifest["recording"]))
            self.events = [json.loads(line) for line in archive.read("recording.jsonl").splitlines()]
            self.sources = {item["file"]: archive.read(item["member"]).decode() for item in self.manifest["sources"]}
            data = archive.read("recording.safetensors")
        (size,) = struct.unpack("<Q", data[:8])
        self.entries, self.data = json.loads(data[8 : 8 + size]), data[8 + size :]

    def stored(self, index, value):
        entry, layout = self.entries[str(index)], self.layout(value)
        raw, dtype = bytearray(self.data[slice(*entry["data_offsets"])]), DTYPES[entry["dtype"]]
        tensor = (torch.frombuffer(raw, dtype=dtype) if raw else torch.zeros(0, dtype=dtype)).reshape(entry["shape"])
        tensor = torch.view_as_complex(tensor) if layout["dtype"].startswith("complex") else tensor
        return tensor.to(getattr(torch, layout["dtype"]))

    def layout(self, value):
        return self.header["layouts"][self.header["values"][value][0]]

    def of_kind(self, kind):
        return [event for event in self.events if event["is"] == kind]

    def calls(self, name):
        return [event for event in self.of_kind("call") if self.operator(event).split(".")[0].endswith(f"::{name}")]

    def operator(self, event):
        return self.header["operators"][event["op"]]

    def outside(self, kind):
        return {entry["name"]: entry for entry in self.header["outside"] if entry["kind"] == kind}

    def trips(self, event):
        numbers, trip = [], event["trip"]
        while trip >= 0:
            trip, _, _, number = self.header["trips"][trip]
            numbers.insert(0, number)
        return numbers

    def line(self, event):
        place = event["place"]
        while True:
            place, file, line, _, _ = self.header["places"][place]
            if not self.header["files"][file]["framework"]:
                return self.sources[self.header["files"][file]["name"]].splitlines()[line - 1].strip()


class Replay:
    """`gradients` are by name. `values` are by number."""

    def __init__(self, recording):
        self.recording, self.values, self.backward = recording, {}, -1
        self.blocks, events = {}, []
        for event in (stream := iter(recording.events)):
            if event["is"] == "backward":
                self.backward += 1
            if event["is"] == "gradient":
                key = (self.backward, event.get("function"), event.get("hook"), event.get("after", False))
                self.blocks[key] = (event, *self.until_end(stream))
            else:
                events.append(event)
        self.backward = -1
        self.leaves = {}
        self.run(events)
        self.gradients = {name: leaf.grad for name, leaf in self.leaves.items() if leaf.grad is not None}

    def until_end(self, stream):
        body, depth = [], 1
        for event in stream:
            depth += {"function": 1, "end": -1}.get(event["is"], 0)
            if not depth:
                return body, event
            body.append(event)

    def run(self, events):
        for event in (stream := iter(events)):
            if event["is"] == "function":
                self.on_function(event, *self.until_end(stream))
            elif not event.get("raised"):
                getattr(self, f"on_{event['is']}", lambda event: None)(event)

    def on_outside(self, event):
        entry = self.recording.header["outside"][event["index"]]
        tensor = self.recording.stored(entry["data"], entry["value"])
        layout = self.recording.layout(entry["value"])
        if layout["strides"] is not None and 0 not in layout["strides"]:
            tensor = torch.empty_strided(layout["shape"], layout["strides"], dtype=tensor.dtype).copy_(tensor)
        self.values[entry["value"]] = tensor.requires_grad_(entry["requires_grad"])
        self.leaves.setdefault(entry["name"], tensor)

    def on_alias(self, event):
        layout, base = self.recording.layout(event["value"]), self.values[event["of"]]
        offset = self.recording.header["values"][event["value"]][2]
        base = base if event["attached"] else base.detach()
        self.values[event["value"]] = base.as_strided(layout["shape"], layout["strides"], offset)

    def on_fill(self, event):
        self.values[event["value"]].data.copy_(self.recording.stored(event["data"], event["value"]))

    def on_check(self, event):
        tensor = self.values[event["value"]].detach()
        norm = torch.linalg.vector_norm(tensor.float() if tensor.element_size() < 4 else tensor)
        torch.testing.assert_close(float(norm), float(event["norm"]), rtol=1e-3, atol=1e-5, equal_nan=True)

    def argument(self, item):
        if isinstance(item, list):
            return [self.argument(part) for part in item]
        if not isinstance(item, dict):
            return item
        ((key, content),) = item.items()
        if key in ("t", "g"):
            return self.values[content]
        if key == "complex":
            return complex(*map(float, content))
        return float(content) if key == "f" else torch.device("cpu") if key == "device" else getattr(torch, content)

    def assign(self, spelled, result):
        if isinstance(spelled, list):
            for part, item in zip(spelled, result, strict=True):
                self.assign(part, item)
        elif isinstance(spelled, dict) and "t" in spelled:
            assert list(result.shape) == self.recording.layout(spelled["t"])["shape"]
            self.values[spelled["t"]] = result

    def on_call(self, event):
        name = self.recording.operator(event).removeprefix("aten::")
        bare, _, overload = name.partition(".")
        args = self.argument(event["args"])
        kwargs = {key: self.argument(item) for key, item in event.get("kwargs", {}).items()}
        with torch.set_grad_enabled(not event.get("no_grad")):
            if "results" in event:
                return self.replay(event)
            if bare == "native_dropout":
                mask = self.recording.stored(*reversed(event["drew"][0]))
                return self.assign(event["out"], [args[0] * mask / (1 - args[1]), mask])
            result = getattr(getattr(torch.ops.aten, bare), overload or "default")(*args, **kwargs)
        self.assign(event["out"], result)
        for value, data in event.get("drew", []):
            self.values[value].data.copy_(self.recording.stored(data, value))

    def replay(self, event):
        stored, entries = self.recording.stored, event.get("gradients", [])
        operands = sorted({value for entry in entries for value, _ in entry["out"]})

        def backward(*_):
            pairs = [pair for entry in entries if entry["backward"] == self.backward for pair in entry["out"]]
            return [sum(stored(data, value) for value, data in pairs if value == operand) for operand in operands]

        results = apply(lambda: [stored(data, value) for value, data in event["results"]], backward, self, operands)
        self.values.update({value: result for (value, _), result in zip(event["results"], results, strict=True)})

    def block(self, key, incoming):
        if (self.backward, *key) not in self.blocks:
            return list(incoming)
        opening, body, end = self.blocks[self.backward, *key]
        self.values.update({n: g.clone() for n, g in zip(opening["in"], incoming, strict=True) if n is not None})
        self.run(body)
        return [None if value is None else self.values[value].detach() for value in end["out"]]

    def on_hook(self, event):
        tensor = self.values[event["value"]]
        tensor.register_hook(lambda gradient: self.block((None, event["hook"], False), [gradient])[0])

    def on_accumulate(self, event):
        leaf, gradient = self.values[event["value"]], self.values[event["gradient"]].detach()
        leaf.grad = gradient if leaf.grad is None else leaf.grad + gradient

    def on_function(self, event, body, end):
        tensors = [index for index, item in enumerate(event["args"]) if item]

        def forward():
            self.run(body)
            return [None if value is None else self.values[value].clone() for value in end["out"]]

        def backward(*incoming):
            returned = self.block((event["function"], None, False), incoming)
            return self.block((event["function"], None, True), [returned[index] for index in tensors])

        results = apply(forward, backward, self, [next(iter(event["args"][index].values())) for index in tensors])
        for spelled, result in zip(end["as"], results, strict=True):
            if spelled:
                self.values[spelled.get("g", spelled.get("t"))] = result if "g" in spelled else result.detach()

    def on_backward(self, event):
        self.backward += 1
        for loss in event["losses"]:
            value = self.values[loss["value"]]
            torch.testing.assert_close(value, self.recording.stored(loss["data"], loss["value"]), equal_nan=True)
        roots = [[self.values[loss[key]] for loss in event["losses"]] for key in ("value", "seed")]
        only = [self.values[value] for value in event.get("only", [])]
        torch.autograd.backward(*roots, retain_graph=True, inputs=only or None)


def apply(forward, backward, replay, operands):
    class Recorded(torch.autograd.Function):
        @staticmethod
        def forward(context, *_):
            return tuple(forward())

        @staticmethod
        def backward(context, *incoming):
            return tuple(backward(*incoming))

    return Recorded.apply(*[replay.values[value] for value in operands])
