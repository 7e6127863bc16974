#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

#include <map>

/// The tables of a step that the Python package recorded, whichever framework ran it. docs/recording-format.md says
/// what each part means. Tables are referred to by index, with -1 for none, and `readHeader` has checked every index.
namespace backstep::recorded {

struct Window {
    /// Without a meaningful dtype unless `unsupported` is empty, and without strides for a sparse tensor.
    Layout layout;
    /// Why no tensor of ours holds it: "the dtype complex32".
    std::string unsupported;
    /// Whether its elements are the conjugates, or the negatives, of those in memory. Stored tensors hold the elements.
    bool isConjugated = false;
    bool isNegated = false;

    /// Whether both make the same number of what is in memory.
    bool readsLike(const Window& other) const
    {
        return layout.dtype == other.layout.dtype && isConjugated == other.isConjugated && isNegated == other.isNegated;
    }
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

struct Exception {
    /// "ValueError: the loss is NaN"
    std::string description;
    /// The call that raised it, or -1 if Python code did.
    int event = -1;
};

struct Header {
    std::string framework;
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
    /// By the number that `data` gives. Large ones are read on demand.
    std::vector<Tensor> tensors;

    const Window& windowOf(int value) const { return windows[values[value].window]; }
    const Layout& layoutOf(int value) const { return windowOf(value).layout; }
    /// Fails unless the tensor has the value's shape.
    Tensor tensorOf(const Contents& contents) const;
    /// How far a replay's numbers may be from the framework's for rounding alone, relative to their size.
    double tolerance(bool usedAccelerator) const;
};

/// The members of the project file.
struct RecordingMembers {
    std::string header;
    std::string events;
    Bytes tensors;
    /// The text of each source file, by name.
    std::map<std::string, std::string> sources;
};

Header readHeader(const RecordingMembers& members);

} // namespace backstep::recorded
