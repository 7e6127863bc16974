#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

#include <map>
#include <variant>

/// A step that the Python package recorded, as plain data. docs/recording-format.md says what each part means.
/// Tables are referred to by index, with -1 for none, and `readRecording` has checked every index.
namespace backstep::recorded {

struct Window {
    /// Without a meaningful dtype unless `unsupported` is empty, and without strides for a sparse tensor.
    Layout layout;
    /// Why no tensor of ours holds it: "the dtype complex64".
    std::string unsupported;
};

/// A tensor as the program holds it.
struct RecordedValue {
    int window = 0;
    /// Numbered from 0, without gaps.
    int storage = 0;
    std::int64_t offset = 0;
};

struct OutsideTensor {
    enum class Kind : std::uint8_t { Input, Parameter, Buffer, Literal };

    Kind kind = Kind::Input;
    int value = 0;
    int data = 0;
    std::string name;
    bool requiresGradient = false;
};

struct LeafGradient {
    int value = 0;
    double norm = 0;
    std::int64_t nonFinite = 0;
};

struct SourceFile {
    std::string name;
    bool isFramework = false;
};

struct CodePlace {
    int caller = -1;
    int file = 0;
    int line = 0;
    std::string function;
    int offset = 0;
};

struct PythonLoop {
    enum class Kind : std::uint8_t { For, While, Comprehension };

    Kind kind = Kind::For;
    int file = 0;
    std::string function;
    int firstLine = 0;
    int lastLine = 0;
    int caller = -1;
};

struct LoopTrip {
    int outer = -1;
    int loop = 0;
    std::int64_t run = 0;
    std::int64_t number = 0;
};

struct Argument {
    enum class Kind : std::uint8_t { None, Bool, Int, Float, Text, List, Tensor, DTypeName, Unsupported };

    Kind kind = Kind::None;
    bool requiresGradient = false;
    /// Of a Bool or an Int, or the value that a Tensor is.
    std::int64_t integer = 0;
    double real = 0;
    std::string text;
    std::vector<Argument> items;

    int value() const { return static_cast<int>(integer); }
};

using NamedArguments = std::vector<std::pair<std::string, Argument>>;

/// A value with its elements.
struct Contents {
    int value = 0;
    int data = 0;
};

/// Where in the program an event happened.
struct Site {
    int place = -1;
    int trip = -1;
    int module = -1;
};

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

struct Exception {
    /// "ValueError: the loss is NaN"
    std::string description;
    /// The call that raised it, or -1 if Python code did.
    int event = -1;
};

struct Recording {
    std::optional<double> lossScale;
    std::optional<Exception> exception;
    std::vector<std::string> gaps;
    std::vector<std::string> operators;
    std::vector<Window> windows;
    std::vector<RecordedValue> values;
    int storageCount = 0;
    std::vector<OutsideTensor> outside;
    std::vector<LeafGradient> gradients;
    std::vector<SourceFile> files;
    std::vector<CodePlace> places;
    std::vector<std::string> modulePaths;
    std::vector<PythonLoop> loops;
    std::vector<LoopTrip> trips;
    std::vector<Event> events;
    /// By the number that `data` gives. Large ones are read on demand.
    std::vector<Tensor> tensors;
    /// Whether any call names a device other than the CPU.
    bool usedAccelerator = false;

    const Window& windowOf(int value) const { return windows[values[value].window]; }
    const Layout& layoutOf(int value) const { return windowOf(value).layout; }
    /// Fails unless the tensor has the value's shape.
    const Tensor& tensorOf(const Contents& contents) const;
};

/// The members of the project file.
struct RecordingMembers {
    std::string header;
    std::string events;
    Bytes tensors;
    /// The text of each source file, by name.
    std::map<std::string, std::string> sources;
};

Recording readRecording(const RecordingMembers& members);
/// Adds the tensors in `argument`, which may be a list, to `tensors`.
void collectTensors(const Argument& argument, std::vector<const Argument*>& tensors);

} // namespace backstep::recorded
