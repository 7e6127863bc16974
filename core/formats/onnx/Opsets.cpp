#include "core/formats/onnx/Source.h"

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

} // namespace

std::int64_t oldestOpsetOf(std::string_view op)
{
    // Before these, the same spelling meant something else. Other differences show as unknown attributes.
    static const std::map<std::string_view, std::int64_t> oldest{
        {"Concat", 4},
        {"GRU", 7},
        {"LSTM", 7},
        {"PRelu", 7},
        {"RNN", 7},
        {"Scan", 9},
        {"Tile", 6},
    };
    const auto found = oldest.find(op);
    return found == oldest.end() ? 1 : found->second;
}

void upgradeToNewestOpset(Source& source)
{
    for (const MovedAttribute& moved : movedAttributes()) {
        if (moved.op == source.op && source.opset < moved.since && source.attributes.contains(moved.name))
            source.setInput(moved.position, takeAsInput(source, moved));
    }
    if (source.op == "Split" && source.optionalInput(1)->isNone())
        source.attributes.try_emplace("num_outputs", Attribute(std::int64_t{countOf(source.outputs)}));
}

} // namespace backstep::onnx
