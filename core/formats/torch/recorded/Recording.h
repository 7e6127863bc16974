#pragma once

#include "core/formats/recording/Header.h"

#include <nlohmann/json_fwd.hpp>

#include <variant>

/// The events of a PyTorch step, as plain data. `readRecording` has checked every index.
namespace backstep::recorded {

struct Argument {
    enum class Kind : std::uint8_t { None, Bool, Int, Float, Complex, Text, List, Tensor, DTypeName, Unsupported };

    Kind kind = Kind::None;
    bool requiresGradient = false;
    /// Of a Bool or an Int, or the value that a Tensor is.
    std::int64_t integer = 0;
    double real = 0;
    double imaginary = 0;
    std::string text;
    std::vector<Argument> items;

    int value() const { return static_cast<int>(integer); }
};

using NamedArguments = std::vector<std::pair<std::string, Argument>>;

struct Call {
    int op = 0;
    std::vector<Argument> arguments;
    NamedArguments keywords;
    Argument out;
    bool recordsGradients = true;
    bool hasRaised = false;
    std::vector<int> writes;
    std::vector<Contents> drew;
    int kept = -1;
    std::optional<std::vector<Contents>> operands;
    std::optional<std::vector<Contents>> results;
    /// Of all the backward passes together. A value that is listed twice gets the sum.
    std::vector<Contents> resultGradients;
    std::vector<Contents> operandGradients;
    /// Within `torch.autograd.grad`: the event whose gradient this call is part of.
    int differentiates = -1;

    /// The tensors among the arguments, in order.
    std::vector<const Argument*> tensorOperands() const;
};

struct Alias {
    int value = 0;
    int of = 0;
    bool isAttached = false;
};

struct Fill : Contents {};
struct Read : Contents {};

struct Bind {
    std::int64_t frame = 0;
    NamedArguments names;
};

struct Check {
    int value = 0;
    double norm = 0;
};

struct Backward {
    struct Loss : Contents {
        int seed = 0;
    };

    std::vector<Loss> losses;
    std::optional<std::vector<int>> only;
};

struct Function {
    std::int64_t number = 0;
    std::string name;
    std::vector<Argument> arguments;
};

struct Hook {
    std::int64_t number = 0;
    int value = 0;
    std::string name;
};

struct Gradient {
    /// One of the two is -1.
    std::int64_t function = -1;
    std::int64_t hook = -1;
    std::vector<int> in;
    bool isAfter = false;
    bool isUnchanged = false;
};

struct End {
    std::vector<int> out;
    std::vector<Argument> as;
    bool hasRaised = false;
};

struct Accumulate {
    int value = 0;
    int gradient = 0;
};

/// An `outside` event only says when a tensor is first needed.
struct FirstUse {};

struct Event {
    Site site;
    std::variant<FirstUse, Call, Alias, Fill, Read, Bind, Check, Backward, Function, Hook, Gradient, End, Accumulate>
        what;
};

struct Recording : Header {
    std::vector<Event> events;
    /// Whether any call names a device other than the CPU.
    bool usedAccelerator = false;
};

Recording readRecording(Header header, std::string_view events);
/// Needs the header's tables.
Event readEvent(const nlohmann::json& json, Recording& recording);
/// Adds the tensors in `argument`, which may be a list, to `tensors`.
void collectTensors(const Argument& argument, std::vector<const Argument*>& tensors);

} // namespace backstep::recorded
