#pragma once

#include "core/base/Error.h"
#include "core/ir/Graph.h"

#include <set>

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
    /// For editing by hand: leaves out where nodes came from, and their names where those say only the operator.
    bool isTerse = false;
    /// The inputs whose stored tensors are marked `example`.
    std::set<ValueId> examples;
};

/// The graph as `.bir` text (docs/graph-text.md), whole: `parseGraph` gives back an equal graph.
std::string printGraph(const Graph& graph, const PrintOptions& options = {});
/// One statement, with its blocks.
std::string printNode(const Node& node, const PrintOptions& options = {});
/// Fails with a TextError. `examples` gets the inputs that are marked so.
std::unique_ptr<Graph> parseGraph(std::string_view text, std::string_view fileName = "<text>",
                                  std::set<ValueId>* examples = nullptr);

/// How to read text that is to become part of another graph.
struct ExcerptRules {
    /// If set, the text may be bare statements. A value that they read but do not define becomes an input,
    /// provided that this accepts its name.
    std::function<bool(const std::string&)> mayRead;
    /// The elements of a `{...}` in the definition of this value. Undefined if there are none.
    std::function<Tensor(const std::string&, DType, DimsRef)> findElided;
    /// What the text does not name then has a name that begins with `provisionalName`.
    bool leavesUnnamed = false;
};
std::unique_ptr<Graph> parseExcerpt(std::string_view text, const ExcerptRules& rules);
/// Whether it begins as a whole graph does, and not with a statement.
bool isWholeGraph(std::string_view text);

// Single terms of graph text, as typed into a field. `formatAttribute` and `Type::toString` write them.
Attribute parseAttribute(std::string_view text);
/// "0.5", "[1, 2]" or "f64[2]{1, 2}". The first two take `dtype` if there is one.
Tensor parseTensor(std::string_view text, std::optional<DType> dtype = {});
Type parseType(std::string_view text);

} // namespace backstep
