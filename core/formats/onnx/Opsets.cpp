#include "core/formats/onnx/Source.h"

#include <limits>

namespace backstep::onnx {
namespace {

/// An attribute that became an input.
struct MovedAttribute {
    std::string_view op;
    std::int64_t since;
    std::string_view name;
    int position;
    enum class Kind : std::uint8_t { Integers, Integer, Real } kind = Kind::Integers;
};

const std::vector<MovedAttribute>& movedAttributes()
{
    using Kind = MovedAttribute::Kind;
    static const std::vector<MovedAttribute> moved{
        {"Clip", 11, "min", 1, Kind::Real},
        {"Clip", 11, "max", 2, Kind::Real},
        {"DFT", 20, "axis", 2, Kind::Integer},
        {"Dropout", 12, "ratio", 1, Kind::Real},
        {"Pad", 11, "pads", 1},
        {"Pad", 11, "value", 2, Kind::Real},
        {"ReduceL1", 18, "axes", 1},
        {"ReduceL2", 18, "axes", 1},
        {"ReduceLogSum", 18, "axes", 1},
        {"ReduceLogSumExp", 18, "axes", 1},
        {"ReduceMax", 18, "axes", 1},
        {"ReduceMean", 18, "axes", 1},
        {"ReduceMin", 18, "axes", 1},
        {"ReduceProd", 18, "axes", 1},
        {"ReduceSum", 13, "axes", 1},
        {"ReduceSumSquare", 18, "axes", 1},
        {"Reshape", 5, "shape", 1},
        {"Slice", 10, "starts", 1},
        {"Slice", 10, "ends", 2},
        {"Slice", 10, "axes", 3},
        {"Split", 13, "split", 1},
        {"Squeeze", 13, "axes", 1},
        {"TopK", 10, "k", 1, Kind::Integer},
        {"Unsqueeze", 13, "axes", 1},
    };
    return moved;
}

Value* takeAsInput(Source& source, const MovedAttribute& moved)
{
    const Builder& build = source.builder;
    switch (moved.kind) {
    case MovedAttribute::Kind::Integers:
        return build.integers(moved.name, source.take<Dims>(moved.name).value_or(Dims{}));
    case MovedAttribute::Kind::Integer: return build.integers(moved.name, {source.takeInteger(moved.name, 0)});
    case MovedAttribute::Kind::Real: break;
    }
    return build.real(moved.name, source.take<double>(moved.name).value_or(0), source.input(0));
}

/// The value that an attribute had, when left out, before an opset changed it.
struct FormerDefault {
    std::string_view op;
    std::int64_t until;
    std::string name;
    Attribute value;
};

const std::vector<FormerDefault>& formerDefaults()
{
    static const std::vector<FormerDefault> defaults{
        {"Concat", 4, "axis", std::int64_t{1}},
        {"DFT", 20, "axis", std::int64_t{1}},
        {"HammingWindow", 29, "alpha", 25.0 / 46},
        {"HammingWindow", 29, "beta", 21.0 / 46},
        {"Selu", 6, "alpha", 1.6732},
        {"Selu", 6, "gamma", 1.0507},
    };
    return defaults;
}

/// Before opset 7, the second operand was broadcast on request, and from any axis of the first.
void alignSecondOperand(Source& source)
{
    source.attributes.erase("broadcast");
    const auto axis = source.take<std::int64_t>("axis");
    if (!axis)
        return;
    const Builder& build = source.builder;
    const auto rankOf = [&](Value* shape) { return build.add("rank", "shape", {shape}); };
    Value* sizes = build.add("sizes", "shape", {source.input(1)});
    Value* covered = build.add("covered", "shape", {source.input(0)}, {{"start", *axis}});
    Value* missing = build.add("missing", "sub", {rankOf(covered), rankOf(sizes)});
    Value* ones = build.add("ones", "constant_of_shape", {missing}, {{"value", Tensor::scalar(std::int64_t{1})}});
    Value* shape = build.add("shape", "concat", {sizes, ones}, {{"axis", std::int64_t{0}}});
    source.setInput(1, build.add("aligned", "reshape", {source.input(1), shape}));
}

/// Before opset 11, a negative index did not count from the end, and set nothing.
void moveNegativeIndicesOut(Source& source)
{
    const Builder& build = source.builder;
    const Attributes toIntegers{{"to", "int64"}};
    Value* indices = build.add("indices", "cast", {source.input(0)}, toIntegers);
    Value* isNegative = build.add("is_negative", "less", {indices, build.integer("zero", 0)});
    Value* beyond = build.integer("beyond", std::numeric_limits<std::int64_t>::max());
    source.setInput(0, build.add("places", "where", {isNegative, beyond, indices}));
}

} // namespace

std::int64_t oldestOpsetOf(std::string_view op)
{
    // Before these, the same spelling meant something else. Other differences show as unknown attributes.
    static const std::map<std::string_view, std::int64_t> oldest{
        {"Cast", 6}, {"GRU", 7}, {"LSTM", 7}, {"PRelu", 7}, {"RNN", 7}, {"Scan", 8}, {"Tile", 6},
    };
    const auto found = oldest.find(op);
    return found == oldest.end() ? 1 : found->second;
}

void upgradeToNewestOpset(Source& source)
{
    for (const FormerDefault& former : formerDefaults()) {
        if (former.op == source.op && source.opset < former.until)
            source.attributes.try_emplace(former.name, former.value);
    }
    // A hint for runtimes that worked in place.
    if (source.opset < 6)
        source.attributes.erase("consumed_inputs");
    if (source.opset < 7 && source.attributes.contains("broadcast"))
        alignSecondOperand(source);
    if (source.op == "OneHot" && source.opset < 11)
        moveNegativeIndicesOut(source);
    for (const MovedAttribute& moved : movedAttributes()) {
        if (moved.op == source.op && source.opset < moved.since && source.attributes.contains(moved.name))
            source.setInput(moved.position, takeAsInput(source, moved));
    }
    if (source.op == "Split" && source.optionalInput(1)->isNone())
        source.attributes.try_emplace("num_outputs", Attribute(std::int64_t{countOf(source.outputs)}));
}

} // namespace backstep::onnx
