"""Writes a jaxpr out as the equations of a recording. Calls are written in place, and blocks read outer values."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend import core

from ..archive import Json
from . import primitives
from .places import Places, Site
from .values import Dependence, Values, is_inexact

Environment = dict[Any, int]


class Operation(NamedTuple):
    """One of JAX's equations outside all loops and branches. `replayed` is its record, if Backstep lacks a part."""

    equation: Any
    operands: list[int]
    results: list[int]
    replayed: Json | None


class Writer:
    """Each function takes the list `out` to append to, and returns the values of the results."""

    def __init__(self, values: Values, places: Places) -> None:
        self.operations: list[Operation] = []
        self._values, self._places = values, places
        self._unknown: list[str] = []
        self._gradients: dict[tuple[int, tuple[int, ...]], tuple[Any, Any]] = {}

    def jaxpr(self, out: list[Json], closed: Any, operands: list[int], at: Site, is_top: bool = False) -> list[int]:
        environment = self._enter(closed, operands)
        self._equations(out, closed.jaxpr.eqns, environment, at, is_top)
        return self._read(environment, closed.jaxpr.outvars)

    def _enter(self, closed: Any, operands: list[int]) -> Environment:
        environment = dict(zip(closed.jaxpr.invars, operands, strict=True))
        for variable, constant in zip(closed.jaxpr.constvars, closed.consts, strict=True):
            environment[variable] = self._values.constant(variable.aval, constant)
        return environment

    def _read(self, environment: Environment, atoms: Sequence[Any]) -> list[int]:
        return [self._values.constant(a.aval, a.val) if isinstance(a, core.Literal) else environment[a] for a in atoms]

    def _new(self, variables: Sequence[Any], dependence: Dependence = Dependence.NOTHING) -> list[int]:
        return [self._values.new(variable.aval, dependence) for variable in variables]

    def _add(
        self, out: list[Json], primitive: str, operands: list[int], results: list[int], at: Site, **rest: Any
    ) -> list[int]:
        out.append({"primitive": primitive, "in": operands, "out": results, **self._places.position(at), **rest})
        return results

    def _equations(
        self, out: list[Json], equations: Sequence[Any], environment: Environment, at: Site, is_top: bool = False
    ) -> None:
        """What has no result, such as printing, is left out. What one of JAX's functions wrote is marked as that."""
        located = [(equation, *self._places.locate(equation, at)) for equation in equations if equation.outvars]
        following = iter([site.place for _, site, _ in located[1:]] + [-1])
        for (site, function), run in itertools.groupby(located, lambda item: item[1:]):
            written: list[Json] = []
            for equation, _, _ in run:
                write = self._operation if is_top else self._equation
                results = write(written, equation, self._read(environment, equation.invars), site)
                environment.update(zip(equation.outvars, results, strict=True))
                self._name(equation, results, self._places.assigned_names(site.place, next(following), at.place))
            if function and len(written) > 1:
                made = {value for item in written for value in item["out"]}
                read = [value for item in written for value in item["in"] if value not in made]
                operands = [value for value in dict.fromkeys(read) if value not in self._values.constants]
                self._add(out, "function", operands, results, site, name=function, equations=written)
            else:
                out += written

    def _name(self, equation: Any, results: list[int], names: list[str]) -> None:
        # The equations of a derivative have the lines of those that they differentiate.
        if len(names) == len(results) and not re.search(r"\b(jvp|transpose)\(", str(equation.source_info.name_stack)):
            for value, name in zip(results, names, strict=True):
                self._values.names.setdefault(value, name)

    def _operation(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        """What has an unknown primitive anywhere inside is replayed as a whole, unless it is only the user's `jit`."""
        if equation.primitive.name == "jit" and "." not in primitives.name_of(equation):
            return self.jaxpr(out, primitives.body_of(equation), operands, at, is_top=True)
        written: list[Json] = []
        self._unknown.clear()
        results = self._equation(written, equation, operands, at)
        if self._unknown:
            results = self._new(equation.outvars, self._values.dependence_of(operands))
            self._add(out, self._unknown[0], operands, results, at)
        else:
            out += written
        self.operations.append(Operation(equation, operands, results, out[-1] if self._unknown else None))
        return results

    def _equation(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        frames = {"scan": self._scan, "while": self._while, "cond": self._cond}
        if equation.primitive.name in frames:
            return frames[equation.primitive.name](out, equation, operands, at)
        has_floats = any(is_inexact(result.aval) for result in equation.outvars)
        if has_floats and self._values.dependence_of(operands) and primitives.has_own_gradient(equation):
            return self._custom_gradient(out, equation, operands, at)
        return self._primal(out, equation, operands, at)

    def _primal(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        name = equation.primitive.name
        if primitives.is_known(equation):
            dependence = Dependence.NOTHING if name == "stop_gradient" else self._values.dependence_of(operands)
            settings = {
                key: s for key, setting in equation.params.items() if (s := primitives.spell(setting)) is not None
            }
            return self._add(out, name, operands, self._new(equation.outvars, dependence), at, settings=settings)
        if (messages := primitives.error_messages(equation)) is not None:
            results = self._new(equation.outvars)
            return self._add(out, "error", operands[-1:], results, at, settings={"messages": messages})
        body = primitives.body_of(equation) or primitives.implementation_of(equation)
        if body is None:
            self._unknown.append(name)
            return self._new(equation.outvars)
        function = primitives.name_of(equation)
        if "." not in function:
            return self.jaxpr(out, body, operands, at)
        written: list[Json] = []
        results = self.jaxpr(written, body, operands, at)
        return self._add(out, "function", operands, results, at, name=function, equations=written)

    def _block(self, closed: Any, captured: list[int], dependences: list[Dependence], at: Site) -> Json:
        """The jaxpr's first inputs are `captured`, and the rest become the block's."""
        own = closed.jaxpr.invars[len(captured) :]
        inputs = [self._values.new(v.aval, dependence) for v, dependence in zip(own, dependences, strict=True)]
        for value, name in zip(inputs, (closed.jaxpr.debug_info.arg_names or ())[len(captured) :], strict=False):
            if name:
                self._values.names[value] = _variable_name(name)
        equations: list[Json] = []
        results = self.jaxpr(equations, closed, captured + inputs, at)
        return {"in": inputs, "equations": equations, "out": results}

    def _loop_body(self, closed: Any, captured: list[int], operands: list[int], carried: int, at: Site) -> Json:
        """It is written again while a carried value turns out to depend on more than it began with."""
        dependences = [self._values.dependence[value] for value in operands]
        while True:
            body = self._block(closed, captured, dependences, at)
            reached = [max(dependences[i], self._values.dependence[body["out"][i]]) for i in range(carried)]
            if reached == dependences[:carried]:
                return body
            dependences[:carried] = reached

    def _results_like(self, equation: Any, *sources: list[int]) -> list[int]:
        columns = zip(equation.outvars, *sources, strict=True)
        return [self._values.new(result.aval, self._values.dependence_of(column)) for result, *column in columns]

    def _scan(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        params = equation.params
        captured, own, carried = operands[: params["num_consts"]], operands[params["num_consts"] :], params["num_carry"]
        body = self._loop_body(params["jaxpr"], captured, own, carried, at)
        results = self._results_like(equation, body["in"][:carried] + body["out"][carried:])
        settings = {"carried": carried, "length": params["length"], "reverse": params["reverse"]}
        return self._add(out, "scan", own, results, at, settings=settings, blocks=[body])

    def _while(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        params = equation.params
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        own = operands[second:]
        test = self._block(params["cond_jaxpr"], operands[:first], [Dependence.NOTHING] * len(own), at)
        body = self._loop_body(params["body_jaxpr"], operands[first:second], own, len(own), at)
        return self._add(out, "while", own, self._results_like(equation, body["in"]), at, blocks=[test, body])

    def _cond(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        branches = equation.params["branches"]
        # `lax.platform_dependent` has a branch for each platform, and None stands for all others.
        for platforms, branch in zip(equation.params.get("branches_platforms") or (), branches, strict=False):
            if platforms is None or "cpu" in platforms:
                return self.jaxpr(out, branch, operands[1:], at)
        blocks = [self._block(branch, operands[1:], [], at) for branch in branches]
        results = self._results_like(equation, *(block["out"] for block in blocks))
        return self._add(out, "cond", operands[:1], results, at, blocks=blocks)

    def _trace_gradient(self, equation: Any, operands: list[int]) -> tuple[tuple[int, ...], Any]:
        """A rule may refuse operands that JAX never differentiates, so it is asked again for fewer."""
        for least in (Dependence.INPUTS, Dependence.PARAMETERS):
            varied = tuple(index for index, value in enumerate(operands) if self._values.dependence[value] >= least)
            key = (id(equation), varied)
            if key not in self._gradients:
                try:
                    self._gradients[key] = (equation, primitives.trace_gradient(equation, varied) if varied else None)
                except jax.errors.UnexpectedTracerError:
                    raise
                except Exception:  # The rule is the user's code.
                    self._gradients[key] = (equation, None)
            if traced := self._gradients[key][1]:
                return varied, traced
        return (), None

    def _custom_gradient(self, out: list[Json], equation: Any, operands: list[int], at: Site) -> list[int]:
        varied, traced = self._trace_gradient(equation, operands)
        positions = [index for index, value in enumerate(operands) if self._values.dependence[value]]
        inputs = {index: self._values.new(equation.invars[index].aval) for index in positions}
        inner = [inputs.get(index, value) for index, value in enumerate(operands)]
        forward: Json = {"in": list(inputs.values()), "equations": []}
        backward: Json = {"in": self._new(equation.outvars), "equations": []}
        gradients: dict[int, int | None] = {}
        passes = [is_inexact(result.aval) for result in equation.outvars]
        if traced:
            jaxpr, count = traced.jaxpr, len(equation.outvars)
            environment = self._enter(traced, inner + list(itertools.compress(backward["in"], passes)))
            split = _length_up_to(jaxpr.eqns, jaxpr.outvars[:count])
            self._equations(forward["equations"], jaxpr.eqns[:split], environment, at)
            self._equations(backward["equations"], jaxpr.eqns[split:], environment, at)
            forward["out"] = self._read(environment, jaxpr.outvars[:count])
            for index, atom in zip(varied, jaxpr.outvars[count:], strict=True):
                gradients[index] = None if self._is_absent(jaxpr, atom) else self._read(environment, [atom])[0]
            used = set(self._read(environment, [a for e in jaxpr.eqns for a in e.invars] + jaxpr.outvars[count:]))
            if equation.primitive.name != "custom_vjp_call":
                passes = [value in used for value in backward["in"]]
        else:
            forward["out"] = self._primal(forward["equations"], equation, inner, at)
        backward["out"] = [gradients.get(index) for index in positions]
        settings = {"unrecorded": [place for place, index in enumerate(positions) if index not in gradients]}
        results = self._new(equation.outvars, self._values.dependence_of(operands))
        differentiated = [operands[index] for index in positions]
        name = primitives.name_of(equation)
        self._add(
            out,
            "custom_gradient",
            differentiated,
            results,
            at,
            name=name,
            settings=settings,
            blocks=[forward, backward],
        )
        return [
            self._add(out, "stop_gradient", [value], self._new([result]), at)[0]
            if is_inexact(result.aval) and not flag
            else value
            for value, result, flag in zip(results, equation.outvars, passes, strict=True)
        ]

    def _is_absent(self, jaxpr: Any, gradient: Any) -> bool:
        """Whether it is the zeros that `jax.vjp` fills in. Those would turn an infinite slope further back into NaN."""
        if not isinstance(gradient, core.Literal):
            maker = next((equation for equation in jaxpr.eqns if gradient in equation.outvars), None)
            if (
                not maker
                or maker.primitive.name != "broadcast_in_dim"
                or self._places.locate(maker, Site())[0].place >= 0
            ):
                return False
            gradient = maker.invars[0]
        return isinstance(gradient, core.Literal) and not np.any(np.asarray(gradient.val))


def _variable_name(argument: str) -> str:
    """ "frame.0" for `frame[0]`. A field within nested tuples, as in `carry[2][3].y`, goes by its own name."""
    return re.sub(r"^\w+(\.\d+)+\.(?=\D)", "", ".".join(re.findall(r"\w+", argument)))


def _length_up_to(equations: Sequence[Any], results: Sequence[Any]) -> int:
    """How many of the first equations it takes to have the results."""
    wanted = {result for result in results if not isinstance(result, core.Literal)}
    return max(
        (index + 1 for index, equation in enumerate(equations) if wanted.intersection(equation.outvars)), default=0
    )
