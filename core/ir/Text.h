#pragma once

#include "core/base/Error.h"
#include "core/ir/Graph.h"

namespace backstep {

/// A mistake in graph text. The message begins with the file, the line and the column.
class TextError : public Error {
public:
    TextError(std::string_view fileName, int atLine, int atColumn, std::string_view why)
        : Error(fmt::format("{}:{}:{}: {}", fileName, atLine, atColumn, why)),
          line(atLine),
          column(atColumn),
          reason(why)
    {
    }

    /// Both count from 1.
    int line;
    int column;
    std::string reason;
};

struct PrintOptions {
    /// Tensors with more elements than this are shown as `{...}`. Such text is for viewing, and does not parse.
    std::optional<std::int64_t> elideAbove;
};

/// The graph as `.bir` text (docs/graph-text.md), whole: `parseGraph` gives back an equal graph.
std::string printGraph(const Graph& graph, const PrintOptions& options = {});
/// Fails with a TextError.
std::unique_ptr<Graph> parseGraph(std::string_view text, std::string_view fileName = "<text>");

// Single terms of graph text, as typed into a field. `formatAttribute` and `Type::toString` write them.
Attribute parseAttribute(std::string_view text);
/// "0.5", "[1, 2]" or "f64[2]{1, 2}". The first two take `dtype` if there is one.
Tensor parseTensor(std::string_view text, std::optional<DType> dtype = {});
Type parseType(std::string_view text);

} // namespace backstep
