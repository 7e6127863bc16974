#pragma once

#include "core/ir/Graph.h"

namespace backstep {
class Device;
}

namespace backstep::tensorflow {

/// Computes small values that depend on literals alone: TensorFlow takes as inputs what we take as attributes.
class Folder {
public:
    Folder();

    /// Undefined where it is not known.
    Tensor valueOf(const Value* value) { return valueOf(value, 0); }
    /// Whether it is known to have this one element.
    bool is(const Value* value, std::int64_t number);

private:
    Tensor valueOf(const Value* value, int depth);
    Tensor compute(const Value& value, int depth);

    std::shared_ptr<Device> m_host;
    std::map<ValueId, Tensor> m_known;
};

} // namespace backstep::tensorflow
