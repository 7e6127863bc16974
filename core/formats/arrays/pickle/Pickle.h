#pragma once

#include "core/base/Error.h"
#include "core/tensor/Tensor.h"

#include <deque>
#include <functional>

namespace backstep::torch {

/// A Python value, as plain data. Values may be shared and may form cycles, so a walk over them needs a limit.
struct Pickled {
    enum class Kind : std::uint8_t {
        None,
        Bool,
        Int,
        Float,
        String,
        List,
        Tuple,
        Dict,
        Tensor,
        Storage,
        Global,
        Object
    };

    Kind kind = Kind::None;
    /// Of a Bool or an Int; whether a tensor requires a gradient.
    std::int64_t integer = 0;
    double real = 0;
    /// A string, bytes or a device; the dotted name of a global, or of an object's class.
    std::string text;
    /// Of a list or a tuple; the values of a dict; the attributes of an object.
    std::vector<const Pickled*> items;
    /// Of a dict, or the names of an object's attributes.
    std::vector<const Pickled*> keys;
    /// A strided view. Tensors of one storage share a buffer.
    Tensor tensor;
    /// It is of a class that only Python could rebuild. One that was filled as a dict, a list or a tuple is of that
    /// kind. Any other is an object, whose `text` says why it cannot be read.
    bool isForeign = false;

    /// The item of a dict or an object under a string, or null.
    const Pickled* find(std::string_view key) const;
    /// "a dict"
    std::string_view describe() const;
};

/// The pickle names a class or a function that is not one of the few that rebuild tensors and containers.
class UnknownGlobal : public Error {
public:
    explicit UnknownGlobal(const std::string& global);
    const std::string& global() const { return m_global; }

private:
    std::string m_global;
};

/// What becomes of a value that needs an unknown class or function. Neither way is that called.
enum class ForeignObjects : std::uint8_t { Refuse, Keep };

/// Gives the storage of a key, of a type such as "torch.FloatStorage" or "torch.uint16", as a vector.
using StorageReader = std::function<Tensor(const std::string& key, const std::string& type)>;

/// Owns the values of one pickle. Reading it runs nothing.
class Pickle {
public:
    Pickle(std::string_view bytes, const StorageReader& readStorage, ForeignObjects foreign = ForeignObjects::Refuse);
    Pickle(Pickle&&) noexcept = default;
    Pickle& operator=(Pickle&&) noexcept = default;

    const Pickled& root() const { return *m_root; }

private:
    std::deque<Pickled> m_values;
    const Pickled* m_root = nullptr;
};

} // namespace backstep::torch
