#pragma once

#include "core/jit/loop/Recurrence.h"

#include <map>

namespace backstep {

/// Divides the work of a trip in three, and traces each part.
///
/// - Before the loop: what is the same on every trip, and, for all trips at once, the lookups and the products
///   with a weight that need no carried value.
/// - The core, which runs trip by trip.
/// - After the loop, for all trips at once: the products and the writes that no later trip needs. A weight's
///   gradient thus becomes one product.
class Stages {
public:
    using Exprs = std::vector<prim::Expr>;

    explicit Stages(const Trip& trip);

    /// From the carried, the per-trip and the fixed values to the `handedOver` ones.
    Exprs before(prim::Trace& trace, const Exprs& given, std::int64_t trips) const;
    /// From the `looping` carried values, the sums so far of the `accumulated`, and the `coreInputs`; to the
    /// successors of the first two, the `exported`, and the condition if there is one.
    Exprs core(prim::Trace& trace, const Exprs& given) const;
    /// From the `handedOver`, the `exported`, the `accumulated` and what the sums start from, to the stacked
    /// results and the sums.
    Exprs after(prim::Trace& trace, const Exprs& given, std::int64_t trips) const;

    const std::vector<int>& handedOver() const { return m_handedOver; }
    /// The positions in `handedOver` of what the core reads.
    const std::vector<int>& coreInputs() const { return m_coreInputs; }
    /// Positions among the carried values. The others never change.
    const std::vector<int>& looping() const { return m_looping; }
    const std::vector<int>& exported() const { return m_exported; }
    const std::vector<int>& accumulated() const { return m_accumulated; }
    /// The instructions that `core` gives, or for the `accumulated` their terms.
    std::vector<int> coreResults() const;
    bool isFixed(int id) const { return m_stages[id] == Stage::Fixed; }
    bool hasCore() const { return !coreResults().empty(); }

    /// How much memory each further trip needs.
    std::int64_t bytesPerTrip() const { return m_bytesPerTrip; }
    /// Whether the core would pay for all of a large tensor on each trip that touches a small part of it.
    bool copiesLargeTensors() const;

private:
    enum class Stage : std::uint8_t { Fixed, Before, Core, After };
    class Finisher;

    void assignStages();
    bool isWorthBatching(const prim::Instruction& instruction) const;
    void findHandovers();
    std::vector<bool> coreWork() const;
    prim::Expr literal(prim::Trace& trace, int id) const;

    const prim::Trace& m_trip;
    const Recurrence& m_roles;
    std::vector<Stage> m_stages;
    std::vector<int> m_looping;
    std::vector<int> m_handedOver;
    std::vector<int> m_coreInputs;
    std::vector<int> m_exported;
    std::vector<int> m_accumulated;
    std::int64_t m_bytesPerTrip = 0;
};

} // namespace backstep
