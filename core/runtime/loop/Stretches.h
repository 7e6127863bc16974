#pragma once

#include "core/runtime/machine/Machine.h"

namespace backstep {

/// Whether this is a loop with no loop inside it.
bool canStretch(const Program& program, const Program::NodeInfo& node);

/// The plans with which one loop makes many trips at once.
class Stretches {
public:
    Stretches();
    ~Stretches();

    /// From between the predicate and the body, to before the predicate of a later trip. Nothing, with `carried`
    /// as it was, if the machine should make the next trip itself.
    std::optional<Activation> run(const Machine& machine, std::vector<Datum>& carried);

    /// The plan that ran last. If none has, `refusal` says why.
    const StretchPlan* latest() const { return m_latest; }
    const std::string& refusal() const { return m_refusal; }

private:
    struct Variant {
        Dims shapes;
        /// Null for shapes with which the loop cannot stretch.
        std::unique_ptr<StretchPlan> plan;
    };

    void addVariant(const Machine& machine, const std::vector<Datum>& carried, Dims shapes);

    /// Never dropped or reordered, so that a replay chooses as the first run did.
    std::vector<Variant> m_variants;
    const StretchPlan* m_latest = nullptr;
    std::string m_refusal = "it makes too few trips at a time";
};

} // namespace backstep
