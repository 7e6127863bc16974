#pragma once

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::aten {

std::vector<std::string_view> piecesOf(std::string_view text, char separator);

/// The parameters of one overload, in PyTorch's order and with its names: "self dim:l=None keepdim=False".
///
/// Letters after a colon limit what it takes: tensor, number, real number, int, bool, string, list, or '-' for
/// None. Without them it takes anything, but `self` and `input` only a tensor. A parameter in parentheses has no effect
/// on any result. FACTORY stands for the dtype, layout, device and pin_memory of a new tensor.
class Signature {
public:
    struct Parameter {
        std::string name;
        std::string kinds;
        std::optional<Symbol> byDefault;
        bool isWithoutEffect = false;
    };

    explicit Signature(std::string_view text);

    const std::vector<Parameter>& parameters() const { return m_parameters; }
    /// A value for each parameter, or nothing if the call is not of this overload.
    std::optional<Symbols> bind(const Invocation& invocation) const;

private:
    std::vector<Parameter> m_parameters;
};

/// The arguments of one call, as its lowering reads them. Each accessor refuses, by name, what it cannot give.
class Arguments : public Emitter {
public:
    Arguments(const Builder& builder, const Signature& signature, Symbols values);

    const Symbol& operator[](std::string_view name) const;
    /// The first argument.
    const Symbol& self() const { return at(0); }
    const Symbol& at(int position) const;
    /// The signature has it, and it is not None.
    bool has(std::string_view name) const;

    // Of arguments that must be constant.
    std::int64_t integer(std::string_view name) const;
    /// The same, but not refused where it is too large to compute with.
    std::int64_t anyInteger(std::string_view name) const;
    bool flag(std::string_view name) const { return integer(name) != 0; }
    double real(std::string_view name) const;
    const std::string& text(std::string_view name) const;
    /// A single one is repeated `count` times.
    Dims integers(std::string_view name, int count = 1) const;

    /// A list of ints, which may be made at run time. A single one becomes a list, and None stays.
    Symbol intList(std::string_view name) const;
    /// The elements of a list whose length is known.
    Symbols elements(std::string_view name) const;

    [[noreturn]] void refuseValueOf(std::string_view name) const;
    /// So that no argument is ignored: refuses one that nothing has read, unless it is the default.
    void refuseUnread() const;

    /// For `Outcome`.
    mutable std::optional<Symbol> changed;
    mutable bool isView = false;

private:
    int positionOf(std::string_view name) const;

    const Signature& m_signature;
    Symbols m_values;
    mutable std::vector<bool> m_isRead;
};

} // namespace backstep::aten
