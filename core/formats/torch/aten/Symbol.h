#pragma once

#include "core/ir/Graph.h"

namespace backstep::aten {

class Builder;
struct Symbol;
using Symbols = std::vector<Symbol>;

/// A value of a PyTorch program while it is imported: a constant, or what a Value of the graph will hold.
///
/// As in TorchScript, a dtype is an Int (see `scalarTypeCode`), and so are layouts and memory formats.
/// A device is a String.
struct Symbol {
    enum class Kind : std::uint8_t {
        None,
        /// Python's numbers. At run time they are scalars of bool, int64 and float64.
        Bool,
        Int,
        Float,
        /// Each "{}" in `text` stands for one of `items`, which only a message has.
        String,
        /// Of known length, in `items`.
        List,
        Tuple,
        Tensor,
        /// A list of Python numbers that exists at run time, as a tensor of rank 1. `dtype` is known.
        NumberList,
        /// A list of tensors that exists at run time. `dtype` and `rank` are those of every element.
        TensorList,
        /// The importer's own, such as a module. Lists carry it, and nothing here looks into it.
        Other,
    };

    Kind kind = Kind::None;
    /// Null for a constant, a List and a Tuple.
    Value* value = nullptr;
    /// Of a constant Bool or Int, and free for Other.
    std::int64_t integer = 0;
    double real = 0;
    std::string text;
    Symbols items;

    std::optional<DType> dtype;
    std::optional<int> rank;
    /// Of a NumberList or a TensorList.
    std::optional<std::int64_t> length;
    /// A tensor that PyTorch holds transposed or with gaps, so that `reshape` and `contiguous` copy it.
    bool isStrided = false;
    /// A complex number of Python's. It is a Tensor of complex128 with no axes, but promotes as a number does.
    bool isComplexNumber = false;
    /// Of a TensorList that cuts a tensor: a way to get `count` parts without the list. See `unpack`.
    std::function<Symbols(const Builder&, int count)> parts;
    /// For the importer, such as to tell which storage a tensor lies in. Items keep theirs; results have none.
    int tag = -1;

    static Symbol ofBool(bool truth) { return {.kind = Kind::Bool, .integer = truth ? 1 : 0}; }
    static Symbol ofInt(std::int64_t number) { return {.kind = Kind::Int, .integer = number}; }
    static Symbol ofFloat(double number) { return {.kind = Kind::Float, .real = number}; }
    static Symbol ofString(std::string words) { return {.kind = Kind::String, .text = std::move(words)}; }
    static Symbol ofList(Symbols elements) { return {.kind = Kind::List, .items = std::move(elements)}; }
    static Symbol ofTuple(Symbols elements) { return {.kind = Kind::Tuple, .items = std::move(elements)}; }
    static Symbol ofInts(DimsRef numbers);
    /// `kind` is Bool, Int or Float.
    static Symbol ofNumber(Kind kind, Value* scalar);
    static Symbol ofTensor(Value* tensor, std::optional<DType> dtype = {}, std::optional<int> rank = {});
    static Symbol ofNumberList(Value* numbers, DType dtype = DType::Int64, std::optional<std::int64_t> length = {});
    static Symbol ofTensorList(Value* list, std::optional<DType> dtype = {}, std::optional<int> rank = {});

    bool isNone() const { return kind == Kind::None; }
    bool isNumber() const { return kind == Kind::Bool || kind == Kind::Int || kind == Kind::Float; }
    bool isTensor() const { return kind == Kind::Tensor; }
    bool hasItems() const { return kind == Kind::List || kind == Kind::Tuple; }
    bool isSequence() const { return hasItems() || kind == Kind::NumberList || kind == Kind::TensorList; }
    /// Nothing in it waits for the run.
    bool isConstant() const;
    /// Of a constant number.
    double asReal() const { return kind == Kind::Float ? real : static_cast<double>(integer); }
    /// As Python prints it, with "?" for what the run decides.
    std::string toString() const;
};

/// PyTorch's ScalarType: 6 for float32.
std::int64_t scalarTypeCode(DType dtype);
/// Throws Unsupported, naming it, for a dtype that we do not have.
DType dtypeOfScalarType(std::int64_t code);

} // namespace backstep::aten
