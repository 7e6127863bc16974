#pragma once

#include "core/ir/Graph.h"

#include <map>

/// A remedy is written once, as two small formulas such as "log(sum(exp(x)))" and "logsumexp(x)". The first is looked
/// for both in the graph and in the user's line, and the second is written into both, so the two changes cannot part.
namespace backstep::formulas {

/// A tree of calls, read from a remedy, from a line of Python or from a graph.
struct Formula {
    /// Empty for a number and for a variable.
    std::string function;
    std::vector<Formula> operands;
    std::optional<double> number;
    /// As the text spells it, or the name of `value`. Formulas with the same text are taken to be equal.
    std::string text;
    /// Where `text` starts in its line.
    std::size_t offset = 0;
    const Value* value = nullptr;

    bool isVariable() const { return function.empty() && !number; }
};

/// Gives one spelling to what has several: `x * x` and `x ** 2` are `square(x)`, and `reciprocal(x)` is `1 / x`.
Formula normalised(Formula call);

struct Match {
    /// What the pattern's variables stand for.
    std::map<std::string, const Formula*> variables;
    /// What its calls stand for, outermost first.
    std::vector<const Formula*> calls;
};

/// Every way in which `formula` is an instance of `pattern`. The operands of a sum or a product may be in either order.
/// The variable `x` never stands for a number.
std::vector<Match> matchesOf(const Formula& pattern, const Formula& formula);

/// The axes that a formula's reductions work along.
struct Axes {
    Dims axes;
    bool areKept = false;

    bool operator==(const Axes&) const = default;
};

/// What a formula may call.
struct Function {
    enum class Along : std::uint8_t {
        Nothing,
        /// It reduces the formula's axes.
        Axes,
        /// It reduces them, and leaves them with the size 1.
        KeptAxes,
        /// It works along the formula's one axis, as a softmax does.
        Axis,
    };

    std::string_view name;
    /// Empty for one that is composed.
    std::string_view op;
    /// In Python, with {0}, {1} and {2} for the operands, {axes}, and {keep} for whether those are kept. Empty where
    /// the framework has nothing that behaves alike.
    std::string_view torch;
    std::string_view jax;
    Along along = Along::Nothing;
    /// A formula in `a` and `b`.
    std::string_view composition = {};
};

// Null where there is none.
const Function* findFunction(std::string_view name);
const Function* functionOfOperator(std::string_view op);
/// By the last part of its name in either framework: "arccos", "logsigmoid".
const Function* functionSpelt(std::string_view word);

} // namespace backstep::formulas
