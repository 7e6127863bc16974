#pragma once

#include "core/diagnosis/comparison/Fingerprint.h"
#include "core/project/Project.h"
#include "core/runtime/machine/Position.h"

namespace backstep {

/// One pass of a run with its frames and trips written out: each value as it was computed, and from which others.
struct Flow {
    /// A value on one trip, or its gradient.
    struct Item {
        const Value* value = nullptr;
        /// Where the machine holds it.
        Position position;
        /// The earlier items that it was computed from.
        std::vector<int> operands;
        /// Empty for a list, and for a large tensor of which a loop writes a part.
        std::optional<Fingerprint> fingerprint;
        bool isFloat = false;
        /// The innermost of `passages` that it lies in, or -1.
        int passage = -1;

        /// Null for an input of the model.
        const Node* node() const { return value->isBlockInput() ? nullptr : value->node(); }
    };

    /// One execution of a loop, or of an `if` that the data decide.
    struct Passage {
        const Node* frame = nullptr;
        /// Just after it.
        Position position;
        int outer = -1;
        /// A loop's trips, or the block that an `if` took.
        std::int64_t course = 0;
    };

    Pass pass = Pass::Forward;
    /// In the order of the pass. What depends on no data, such as a shape or a folded weight, is left out.
    std::vector<Item> items;
    std::vector<Passage> passages;
    /// The items that the inputs and the results of the root block are, by the ids of those values.
    std::map<ValueId, int> ends;
};

/// Runs the model a node at a time. The flow of the backward pass has the parameters too, since they get gradients.
Flow recordFlow(const Project& project, const std::shared_ptr<Device>& device, Pass pass);
/// The elements of an item, from another run up to it. Undefined for a list, and for an absent gradient.
Tensor elementsOf(const Flow::Item& item, Pass pass, const Project& project, const std::shared_ptr<Device>& device);

} // namespace backstep
