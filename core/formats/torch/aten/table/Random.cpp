#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

// The distributions are PyTorch's. The numbers are our own.
namespace backstep::aten {
namespace {

Symbol zerosAsAsked(const Arguments& a)
{
    return a.has("size") ? a("zeros", {a["size"], a["dtype"]}) : a("zeros_like", {a.self(), a["dtype"]});
}

Symbol droppedOut(const Arguments& a, const Symbol& x)
{
    return a.same("dropout", {x, a.cast(a["p"], DType::Float32), a["train"]});
}

bool dropsNothing(const Arguments& a)
{
    const bool isRateZero = a["p"].isConstant() && a["p"].asReal() == 0;
    a.isView = knownInteger(a["train"]) == 0 || isRateZero;
    return a.isView;
}

Symbol channelsDroppedOut(const Arguments& a)
{
    if (dropsNothing(a))
        return a.self();
    const Symbol ones = a("mul", {Dims{1}, a("sub", {a("dim", {a.self()}), 2})});
    const Symbol sizes = a("add", {a("slice", {a("size", {a.self()}), 0, 2}), ones});
    return a("mul", {a.self(), droppedOut(a, a("new_ones", {a.self(), sizes}))});
}

Symbol normalLike(const Arguments& a)
{
    return a.same("random_normal_like", {a.self()}, {{"mean", a.real("mean")}, {"scale", a.real("std")}});
}

/// The remainder of 63 random bits. A float holds too few, so they come from three draws.
Symbol randomIntegers(const Arguments& a)
{
    constexpr std::int64_t perDraw = 1 << 21;
    const auto draw = [&] {
        return a.cast(a("mul", {a("rand", {a["size"], scalarTypeCode(DType::Float32)}), perDraw}), DType::Int64);
    };
    Symbol bits = draw();
    for (int more = 0; more < 2; ++more) {
        const Symbol shifted = a("mul", {bits, perDraw});
        bits = a("add", {shifted, draw()});
    }
    const Symbol low = a.has("low") ? a["low"] : Symbol::ofInt(0);
    requiredWithin(a, a["high"], a("add", {low, 1}), none, "the upper bound");
    return a.castToCode(a("add", {a("remainder", {bits, a("sub", {a["high"], low})}), low}), a["dtype"]);
}

void requireWeights(const Emitter& emit, const Symbol& weights)
{
    const Symbol isBad =
        emit("logical_or", {emit("lt", {weights, 0}), emit("logical_not", {emit("isfinite", {weights})})});
    raiseWhere(emit, isBad, emit("format", {"the probability is {}, but must be finite and 0 or more", weights}));
    raiseWhere(emit, emit("eq", {emit("sum", {weights, Dims{-1}}), 0}),
               Symbol::ofString("all the probabilities are 0"));
}

/// Whoever has the largest weight over an exponential time comes first, as in PyTorch.
Symbol drawnCategories(const Arguments& a)
{
    const Symbol& count = a["num_samples"];
    requireWeights(a, a.self());
    const auto firstOf = [&](const Symbol& weights, const Operand& many) {
        const Symbol times = a("exponential", {weights});
        return a("topk", {a("div", {a("detach", {weights}), times}), many}).items[1];
    };
    if (!a.flag("replacement"))
        return firstOf(a.self(), count);
    const Symbol weights = a("repeat_interleave", {a("unsqueeze", {a.self(), -2}), count, -2});
    return a("squeeze", {firstOf(weights, 1), -1});
}

} // namespace

void addRandom(Table& table)
{
    for (const auto& [name, op] : {std::pair("rand", "random_uniform_like"), {"randn", "random_normal_like"}}) {
        const Lowering sample = [op](const Arguments& a) { return a.same(op, {zerosAsAsked(a)}); };
        table.add(name, "size:l FACTORY", sample);
        table.add(fmt::format("{}_like", name), "self FACTORY (memory_format=None)", sample);
        table.add(name, "size:l generator:- FACTORY", sample);
        table.add(fmt::format("{}_like", name), "self generator:- FACTORY (memory_format=None)", sample);
    }
    for (const std::string rest : {" FACTORY", " generator:- FACTORY"}) {
        table.add("randint", "high:i size:l" + rest, randomIntegers);
        table.add("randint", "low:i high:i size:l" + rest, randomIntegers);
        table.add("randperm", "n:i" + rest, [](const Arguments& a) {
            return a.castToCode(a("argsort", {a("rand", {listOf({a["n"]})})}), a["dtype"]);
        });
    }
    table.add("uniform", "self from=0 to=1 generator=None", [](const Arguments& a) {
        return a.same("random_uniform_like", {a.self()}, {{"low", a.real("from")}, {"high", a.real("to")}});
    });
    table.add("normal", "mean:n std:n size:l generator=None FACTORY", [](const Arguments& a) {
        return a("add", {a("mul", {a("randn", {a["size"], a["dtype"]}), a["std"]}), a["mean"]});
    });
    table.add("normal", "mean:tn std:tn=1 generator:-=None", [](const Arguments& a) {
        requiredWithin(a, a["std"], 0, none, "the standard deviation");
        const Symbol noise = a("randn_like", {a("add", {a["mean"], a["std"]})});
        return a("detach", {a("add", {a("mul", {noise, a["std"]}), a["mean"]})});
    });
    table.add("normal_functional", "self mean=0 std=1 generator=None", normalLike);
    table.add("normal_", "self mean=0 std=1 generator=None",
              [](const Arguments& a) { return *(a.changed = normalLike(a)); });
    table.add("exponential", "self lambd:n=1 generator=None", [](const Arguments& a) {
        return a("div", {a("log1p", {a("neg", {a("rand_like", {a.self()})})}), a("neg", {a["lambd"]})});
    });
    table.add("bernoulli", "self generator:-=None", [](const Arguments& a) {
        return a.same("bernoulli", {requiredWithin(a, a.self(), 0, 1, "the probability")});
    });
    table.add("bernoulli", "self p:tn=0.5 generator=None",
              [](const Arguments& a) { return a("bernoulli", {a("fill", {a.self(), a["p"]})}); });
    table.add("multinomial", "self num_samples:i replacement=False generator=None", drawnCategories);

    const auto itself = [](const Arguments&, const Symbol& written) { return written; };
    table.addView(
        "dropout", "input p:n train:b",
        [](const Arguments& a) { return dropsNothing(a) ? a.self() : droppedOut(a, a.self()); }, itself);
    table.addView("feature_dropout", "input p:n train:b", channelsDroppedOut, itself);
    table.addView(
        "alpha_dropout feature_alpha_dropout", "input (p) train=False", [](const Arguments& a) { return a.self(); },
        itself);
    table.add("native_dropout", "input p:n train:b-", [](const Arguments& a) {
        const Node* node = a.append(
            "dropout", {a.self(), a.cast(a["p"], DType::Float32), a.has("train") ? Operand(a["train"]) : Operand(true)},
            {}, 2);
        return tupleOf({Symbol::ofTensor(node->output(0), a.self().dtype, a.self().rank),
                        Symbol::ofTensor(node->output(1), DType::Bool, a.self().rank)});
    });
    table.add("_fused_dropout", "self p:n (generator=None)", [](const Arguments& a) {
        // Here p is the share that is kept.
        const Symbols results = a("native_dropout", {a.self(), a("sub", {1, a["p"]}), true}).items;
        return tupleOf({results[0], a.cast(results[1], DType::UInt8)});
    });
}

} // namespace backstep::aten
