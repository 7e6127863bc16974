#pragma once

#include "core/base/Error.h"
#include "core/formats/torch/aten/Symbol.h"

/// The ATen operators and Python's builtins, for TorchScript, printed IR and torch.export alike.
/// The nodes they become need no ranks or dtypes before the run. core/ops/BeyondOnnx.h lists those that ONNX lacks.
namespace backstep::aten {

/// An operator, or an argument of one, that PyTorch has and we do not. The importer can go on with `opaque`.
class Unsupported : public Error {
public:
    using Error::Error;
};

/// Appends nodes of one origin to a block.
class Builder {
public:
    /// `call` fills in `Provenance::sourceOp`.
    explicit Builder(Block* block, Provenance provenance = {}) : m_block(block), m_provenance(std::move(provenance)) {}

    Block* block() const { return m_block; }
    const Provenance& provenance() const { return m_provenance; }
    Builder in(Block* block) const { return Builder(block, m_provenance); }

    /// A null input is left out.
    Node* append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}, int outputCount = 1) const;
    Value* add(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}) const;
    Value* constant(Tensor tensor) const;

    /// The same as one Value, for a loop to carry or a branch to give. A List or Tuple becomes a NumberList or a
    /// TensorList, and an empty one what `ifEmpty` says. Throws Unsupported for None, strings and nested lists.
    Symbol atRunTime(const Symbol& symbol, Symbol::Kind ifEmpty = Symbol::Kind::TensorList) const;

private:
    Block* m_block;
    Provenance m_provenance;
};

struct Invocation {
    /// "aten::add", "prim::dtype", "add_", "add.Tensor". The arguments choose the overload.
    std::string name;
    /// Those that are keyword-only in Python may come here too, as in printed IR.
    Symbols positional;
    std::vector<std::pair<std::string, Symbol>> keywords;
};

struct Outcome {
    /// A Tuple where there are several.
    Symbol result;
    /// What the first argument holds from now on, if the call changes it: `add_`, `copy_`, `append`, `pop`,
    /// `_set_item`. The result of an in-place tensor operator is that same tensor.
    std::optional<Symbol> changed;
    /// The result, or each tensor of it, shares memory with the first argument. See `writeThrough`.
    bool isView = false;
};

/// Folds what is constant, and appends nodes for the rest. Nothing that it is given changes. The result may be
/// an argument's own Value (`contiguous`), and nodes may be left that nothing uses.
///
/// Besides tensor operators it has those of numbers, strings and lists under ATen's names (`add`, `lt`, `len`,
/// `size`, `__getitem__`, `slice`, `append`, `__is__`, `__contains__`, `__not__`, `__range_length`,
/// `__derive_index`, `Int`, `Float`, `Bool`, `format`, `warn`, `tensor`...), and prim's (`dtype`, `device`, `max`...).
/// `RaiseException` appends a `raise` node, which has no outputs and must not be dropped as dead.
Outcome call(const Builder& builder, const Invocation& invocation);

/// Whether a call of this name may give `Outcome::isView`.
bool mayGiveView(std::string_view name);

/// What the first argument of `view`, a call that gave a view, holds once that view holds `written`.
/// Pass the argument as it is now. `element` says which view, where the call gave a list of them.
Symbol writeThrough(const Builder& builder, const Invocation& view, const Symbol& written, const Symbol& element = {});

/// The `count` elements of any list or tuple: `a, b = x.chunk(2)`.
Symbols unpack(const Builder& builder, const Symbol& sequence, int count);

/// A node that can be seen and not run, for a call that `call` refused with `reason`. Its results are tensors.
Symbols opaque(const Builder& builder, const Invocation& invocation, const Unsupported& reason, int outputCount = 1);

struct TableEntry {
    /// "add", which stands for `add_` too.
    std::string name;
    /// "arithmetic", "convolution"..., and "python" for what is no operator on tensors.
    std::string family;
};

/// Sorted by name.
std::vector<TableEntry> listTable();

} // namespace backstep::aten
