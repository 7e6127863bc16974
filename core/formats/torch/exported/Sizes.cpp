#include "core/formats/torch/exported/Sizes.h"

#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/exported/Guards.h"
#include "core/formats/torch/exported/Program.h"

#include <charconv>
#include <limits>

namespace backstep::exported {
namespace {

using aten::Symbol;

bool skipPrefix(std::string_view& text, std::string_view prefix)
{
    const bool isThere = text.starts_with(prefix);
    text.remove_prefix(isThere ? prefix.size() : 0);
    return isThere;
}

/// Reads "Integer(2)". It has 32 bits, so that no formula of two of them overflows.
std::optional<std::int32_t> takeSympyInteger(std::string_view& text)
{
    if (!skipPrefix(text, "Integer("))
        return std::nullopt;
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc() && skipPrefix(text, ")") ? std::optional(number) : std::nullopt;
}

class SizeChecker {
public:
    SizeChecker(Block* root, const ExportedProgram& program) : m_emit(aten::Builder(root, {"Dim"})), m_program(program)
    {
    }

    void check(Value* input, int axis, const DynamicSize& form)
    {
        const Axis here{input, axis, form};
        const auto [first, isFirst] = m_firstAxes.try_emplace(form.symbol, here);
        if (isFirst)
            checkAlone(here);
        else
            checkAgainst(here, first->second);
    }

private:
    struct Axis {
        Value* input = nullptr;
        int axis = 0;
        DynamicSize form;

        std::string describe() const { return fmt::format("the size of axis {} of {}", axis, input->name()); }
    };

    Symbol sizeOf(const Axis& at) const { return m_emit("size", {Symbol::ofTensor(at.input), at.axis}); }

    void checkAlone(const Axis& at) const
    {
        const auto found = m_program.ranges.find(at.form.symbol);
        const SizeRange range = found == m_program.ranges.end() ? SizeRange() : found->second;
        const auto bound = [&](std::optional<std::int64_t> root, std::int64_t lowestChecked) {
            const bool isChecked = root >= lowestChecked && *root <= std::numeric_limits<std::int32_t>::max();
            return isChecked ? Symbol::ofInt(*root * at.form.factor + at.form.offset) : Symbol();
        };
        // The export assumes 2 or more of every dynamic size, and PyTorch lets 0 and 1 pass all the same.
        const Symbol least = bound(range.least, 3);
        const Symbol most = bound(range.most, 0);
        if (!least.isNone() || !most.isNone())
            requiredWithin(m_emit, sizeOf(at), least, most, at.describe());
        if (at.form.factor == 1)
            return;
        const Symbol size = sizeOf(at);
        const Symbol rest = m_emit("remainder", {m_emit("sub", {size, at.form.offset}), at.form.factor});
        raiseUnless(m_emit("eq", {rest, 0}), at,
                    fmt::format("{} * n + {} for a whole n", at.form.factor, at.form.offset), {size});
    }

    void checkAgainst(const Axis& at, const Axis& first) const
    {
        Symbol expected = sizeOf(first);
        if (at.form.factor != first.form.factor || at.form.offset != first.form.offset) {
            const Symbol root = m_emit("floordiv", {m_emit("sub", {expected, first.form.offset}), first.form.factor});
            expected = m_emit("add", {m_emit("mul", {root, at.form.factor}), at.form.offset});
        }
        const Symbol size = sizeOf(at);
        raiseUnless(m_emit("eq", {size, expected}), at, "{}, to suit " + first.describe(), {size, expected});
    }

    void raiseUnless(const Symbol& holds, const Axis& at, const std::string& expected, aten::Symbols values) const
    {
        Symbol message = Symbol::ofString(at.describe() + " is {}, but must be " + expected);
        message.items = std::move(values);
        raiseWhere(m_emit, m_emit("__not__", {holds}), message);
    }

    aten::Emitter m_emit;
    const ExportedProgram& m_program;
    /// By symbol.
    std::map<std::string, Axis> m_firstAxes;
};

} // namespace

std::optional<DynamicSize> parseDynamicSize(std::string_view formula)
{
    const bool adds = skipPrefix(formula, "Add(");
    const bool multiplies = skipPrefix(formula, "Mul(");
    const std::optional<std::int32_t> factor = multiplies ? takeSympyInteger(formula) : 1;
    if (!factor || *factor < 1 || !skipPrefix(formula, multiplies ? ", Symbol('" : "Symbol('"))
        return std::nullopt;
    const std::string symbol(formula.substr(0, formula.find('\'')));
    formula.remove_prefix(std::min(formula.find(')'), formula.size()));
    if (!skipPrefix(formula, multiplies ? "))" : ")") || (adds && !skipPrefix(formula, ", ")))
        return std::nullopt;
    const std::optional<std::int32_t> offset = adds ? takeSympyInteger(formula) : 0;
    if (!offset || formula != (adds ? ")" : ""))
        return std::nullopt;
    return DynamicSize{symbol, *factor, *offset};
}

void addSizeChecks(Graph& graph, const ExportedProgram& program)
{
    // They are made last and then moved, so that the program's own nodes keep their names.
    Block* root = graph.root();
    const std::vector<Node*> own = root->nodes();
    SizeChecker checker(root, program);
    for (Value* input : root->inputs()) {
        const auto described = program.graph.tensors.find(input->name());
        if (input->isParameter() || described == program.graph.tensors.end())
            continue;
        for (const auto& [axis, form] : described->second.dynamicSizes)
            checker.check(input, axis, form);
    }
    appendGuards(graph, program);
    if (own.empty())
        return;
    for (Node* node : std::vector(root->nodes().begin() + countOf(own), root->nodes().end())) {
        node->detach();
        node->insertBefore(own.front());
    }
}

} // namespace backstep::exported
