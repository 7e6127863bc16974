#pragma once

#include "core/base/Error.h"
#include "core/formats/importing/CountedLoop.h"
#include "core/formats/onnx/Definitions.h"

namespace backstep::onnx {

using importing::Builder;
using importing::Claim;
using importing::CountedLoop;
using importing::isList;
using importing::markAsList;
using importing::Names;
using importing::Values;

/// A node of the file while it is being lowered. Lowering takes the attributes that it understands,
/// and any that is left over is refused.
struct Source {
    std::string op;
    std::int64_t opset = 0;
    /// `Graph::none` where one is left out.
    Values inputs;
    /// An empty name is a result that nothing reads.
    std::vector<std::string> outputs;
    AttributeDefs attributes;
    Builder builder;
    /// Lowers a subgraph into a block, with its inputs bound to the given values, and gives its outputs.
    std::function<Values(const GraphDef&, Block*, const Values&)> lowerSubgraph;

    /// `Graph::none` past the end.
    Value* optionalInput(int position) const;
    Value* input(int position) const;
    void setInput(int position, Value* value);
    bool wantsOutput(int position) const { return position < countOf(outputs) && !outputs[position].empty(); }

    template <typename T>
    std::optional<T> take(std::string_view name)
    {
        auto entry = attributes.extract(std::string(name));
        if (!entry)
            return std::nullopt;
        T* found = nullptr;
        if constexpr (std::is_constructible_v<Attribute, T>)
            found = std::get_if<T>(std::get_if<Attribute>(&entry.mapped()));
        else
            found = std::get_if<T>(&entry.mapped());
        if (!found)
            fail("the attribute '{}' has the wrong type", name);
        return std::move(*found);
    }
    std::int64_t takeInteger(std::string_view name, std::int64_t otherwise);
    std::shared_ptr<const GraphDef> takeGraph(std::string_view name);
};

// Each lowering appends nodes with `source.builder` and gives the results, with null for one that is not wanted.

/// Operators that map to one of the registry.
Values lowerPlain(Source& source);
Values lowerLoop(Source& source);
Values lowerScan(Source& source);
Values lowerIf(Source& source);
Values lowerSequenceMap(Source& source);
/// Optional, OptionalHasElement and OptionalGetElement.
Values lowerOptional(Source& source);
/// LSTM, GRU and RNN.
Values lowerRecurrent(Source& source);
/// The same, with each trip reading the hidden state through `readHidden`.
Values lowerRecurrentWith(Source& source, const std::function<Value*(const Builder&, Value*)>& readHidden);
Values lowerLinearAttention(Source& source);

using Lowering = Values (*)(Source&);
/// For a layer that this opset spells differently from the newest, and otherwise null.
Lowering oldLayerLowering(std::string_view op, std::int64_t opset);

/// Whether `lowerPlain` has an operator of this name.
bool isPlainOperator(std::string_view op);
/// The first opset whose meaning of `op` we follow.
std::int64_t oldestOpsetOf(std::string_view op);
/// Rewrites what an older opset spells differently.
void upgradeToNewestOpset(Source& source);

} // namespace backstep::onnx
