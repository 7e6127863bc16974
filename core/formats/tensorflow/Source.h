#pragma once

#include "core/formats/importing/Builder.h"
#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

using importing::Builder;
using importing::Values;

class Folder;
class Lists;

/// A node of the file while it is being lowered, and the means to append what it turns into.
struct Source {
    const NodeDef& node;
    Values inputs;
    Builder builder;
    Folder& folder;
    Lists& lists;

    std::string_view op() const { return node.op; }
    Value* input(int position) const;
    Values inputsBetween(int first, int end) const;
    Value* none() const { return builder.none(); }
    /// Of an input that has to be known beforehand. Throws Unsupported if it is not.
    Dims knownIntegers(int position, std::string_view what) const;
    std::int64_t knownInteger(int position, std::string_view what) const;

    // Attributes. A file may leave out those that have their default.
    const AttributeDef& attribute(std::string_view name) const;
    std::int64_t integer(std::string_view name, std::int64_t otherwise = 0) const;
    bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise ? 1 : 0) != 0; }
    double real(std::string_view name, double otherwise) const;
    std::string text(std::string_view name, std::string_view otherwise = {}) const;
    DType dtype(std::string_view name = "T", DType otherwise = DType::Float32) const;

    /// Appends a node of ours, and gives its result.
    Value* operator()(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes = {}) const;
    /// The same with TensorFlow's convention at kinks and singular points, if the operator has several.
    Value* inItsConvention(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes = {}) const;
    Values several(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes, int count) const;
    /// A scalar of the dtype `T`.
    Value* number(double value) const { return number(value, dtype()); }
    Value* number(double value, DType type) const;
    /// These are int64, as are all shapes and indices that lowering works out.
    Value* index(std::int64_t value) const { return builder.integer("index", value); }
    Value* indices(const Dims& values) const { return builder.integers("indices", values); }
    Value* cast(Value* value, DType type = DType::Int64) const;
    /// Itself, unless the node works on complex numbers.
    Value* conjugate(Value* value) const;
    /// A scalar or a tensor of integers, as a vector.
    Value* vector(Value* value) const;
    Value* join(ArrayRef<Value*> vectors) const;
    Value* shapeOf(Value* tensor, std::int64_t start = 0, std::optional<std::int64_t> end = {}) const;
    Value* filled(Value* sizes, double value, DType type) const;
    Value* reshape(Value* tensor, Value* sizes) const;
    Value* unsqueeze(Value* tensor, std::int64_t axis) const;
    Value* transpose(Value* tensor, Dims order) const;
    Value* swapAxes(Value* tensor, std::int64_t first, std::int64_t second) const;
    Value* iota(Value* count) const;
    Value* total(Value* tensor, const Dims& axes) const;
};

/// Gives the results of the node, or the first few.
using Lowering = std::function<Values(const Source&)>;

/// The operators that need no blocks, by TensorFlow's names.
class Table {
public:
    using Names = ArrayRef<std::string_view>;

    void add(Names theirs, Value* (*lowering)(const Source&));
    void add(Names theirs, Values (*lowering)(const Source&));
    /// For one that takes the same inputs as one of ours. It gets TensorFlow's convention.
    void rename(Names theirs, std::string_view ours, const Attributes& attributes = {});
    /// Null for an operator that we do not have.
    static const Lowering* find(std::string_view op);
    /// Sorted.
    static std::vector<std::string> names();

private:
    static const Table& instance();

    std::map<std::string_view, Lowering> m_lowerings;
};

void addElementwise(Table& table);
void addFusedCells(Table& table);
void addImages(Table& table);
void addIndexing(Table& table);
void addLayers(Table& table);
void addLists(Table& table);
void addMatrices(Table& table);
void addReductions(Table& table);
void addSegments(Table& table);
void addShapes(Table& table);
void addSlices(Table& table);
void addSpectra(Table& table);

/// An integer attribute of ours.
inline Attribute whole(std::int64_t value)
{
    return value;
}

} // namespace backstep::tensorflow
