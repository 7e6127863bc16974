#pragma once

#include "core/diagnosis/survey/Roles.h"

namespace backstep {

/// A sustained change in the norm of the gradient, from layer to layer.
struct DepthTrend {
    /// The results of one operator in successive layers, in the order of the backward pass.
    std::vector<Slot> points;
    /// Positive if the gradient grows.
    double decades = 0;
};

/// For each value, the way by which most of its gradient comes from the loss. In a residual network that is the trunk,
/// with the branches as short twigs. Layers are found as repeated stretches of such a way, so they need no names.
class GradientTree {
public:
    explicit GradientTree(Examination& examination);

    /// The largest growth if `sign` is 1, and the largest decay if it is -1.
    std::optional<DepthTrend> longestTrend(double sign) const;
    /// From `near` to `far`, which lies behind it. Views are left out.
    std::vector<Slot> pathBetween(Slot near, Slot far) const;

private:
    struct Vertex {
        /// The nearest value on its way that an operator has computed, and the nearest that its own operator has.
        Slot parent = noSlot;
        Slot previousAlike = noSlot;
        bool isComputed = false;
        /// The logarithm of its gradient's norm. Empty if no gradient reaches it.
        std::optional<double> height;
        int depth = 0;
        /// Sums over its way, so that a difference describes a stretch: of its operators' hashes, and how many of those
        /// are products with weights or activations.
        std::size_t operators = 0;
        int layerParts = 0;
    };

    void addBlock(const Program::BlockInfo& block);
    void add(Slot slot);
    Slot strongestReaderOf(Slot slot) const;
    void extendTrend(Slot far, double sign, std::optional<DepthTrend>& best) const;

    const Program& m_program;
    const Survey& m_survey;
    const Roles& m_roles;
    std::vector<Vertex> m_vertices;
    /// Those that an operator has computed, in the order of the backward pass.
    std::vector<Slot> m_order;
};

} // namespace backstep
