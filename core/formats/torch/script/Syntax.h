#pragma once

#include "core/formats/torch/script/SourceMap.h"

/// TorchScript as `torch.jit.save` writes it. Printed IR is read into the same form.
namespace backstep::script {

struct Expression {
    enum class Kind : std::uint8_t {
        /// A variable, a builtin or a type.
        Name,
        /// A dotted name under `torch`, `ops`, `__torch__` or `CONSTANTS`.
        Global,
        Int,
        Float,
        String,
        /// `operands[0].text`
        Attribute,
        /// `operands[0][operands[1], ...]`
        Subscript,
        /// `operands[0](operands[1], ...)`
        Call,
        List,
        Tuple,
        /// Keys and values alternate.
        Dict,
    };

    Kind kind = Kind::Name;
    std::string text;
    std::vector<Expression> operands;
    /// The names of the last operands of a call.
    std::vector<std::string> keywords;
    std::int64_t integer = 0;
    double real = 0;
    /// In the text that was parsed.
    std::size_t offset = 0;

    static Expression name(std::string text) { return {.text = std::move(text)}; }
    bool isName(std::string_view wanted) const { return kind == Kind::Name && text == wanted; }
    /// Of a type: "List" for `List[int]`, and "int" for `int`.
    const std::string& head() const { return kind == Kind::Subscript ? operands[0].text : text; }
    /// Of a type: what is between its brackets.
    ArrayRef<Expression> typeArguments() const
    {
        return kind == Kind::Subscript ? ArrayRef<Expression>(operands).slice(1) : ArrayRef<Expression>();
    }
};

struct Statement {
    enum class Kind : std::uint8_t {
        /// `targets = values[0]`. A bare call has no targets.
        Assign,
        /// `targets, = values[0]`
        Unpack,
        If,
        /// `for targets[0] in range(values[0])`, for as long as `values[1]` holds. The limit may be None.
        Loop,
        /// `with values[0] as targets`
        With,
        Return,
    };

    Kind kind = Kind::Assign;
    std::vector<Expression> targets;
    std::vector<Expression> values;
    std::vector<Statement> body;
    std::vector<Statement> otherwise;
    std::size_t offset = 0;
};
using Statements = std::vector<Statement>;

struct Parameter {
    std::string name;
    Expression type;
    std::optional<Expression> fallback;
};

struct Function {
    std::string name;
    std::vector<Parameter> parameters;
    Statements body;
    const SourceMap* origins = nullptr;
};

struct Class {
    /// "Module", "NamedTuple", "Enum", "ModuleInterface" or nothing.
    std::string base;
    /// In order, with their types.
    std::vector<Parameter> fields;
    /// What the class body assigns: `__parameters__`, or the members of an enumeration.
    std::map<std::string, Expression> constants;
    std::map<std::string, Function> methods;
};

struct CodeFile {
    std::map<std::string, Class> classes;
    std::map<std::string, Function> functions;
};

/// The functions point at `origins`. Errors give the line.
CodeFile parseCode(std::string_view text, const SourceMap& origins);
/// Fills `origins` from the comments.
Function parsePrintedIr(std::string_view text, SourceMap& origins);

} // namespace backstep::script
