#pragma once

#include "core/runtime/history/Checkpoint.h"
#include "core/runtime/history/Ledger.h"

namespace backstep {

/// Copies of the machine at positions of one pass, within a budget. They thin out geometrically with
/// distance from the latest one added, so going a little way back is cheap, and a backward sweep with
/// few of them recomputes each trip only a logarithmic number of times.
class Checkpoints {
public:
    /// The bytes that one more checkpoint took.
    struct Cost {
        /// For whole tensors, of which closer checkpoints would hold more.
        std::int64_t whole = 0;
        /// Mostly for elements of lists and for chunks, which a later checkpoint would hold if this one did not.
        std::int64_t rest = 0;
    };

    explicit Checkpoints(std::size_t budget) : m_budget(budget) {}

    Cost add(const Machine& machine);
    void exempt(const Datum& datum) { m_ledger.exempt(datum); }
    /// Drops those for which `isLate` holds, as it must from some point on.
    void dropLate(const std::function<bool(const Machine&)>& isLate);
    /// The last for which `isEarly` holds, as it must up to some point. May be null.
    const Checkpoint* last(const std::function<bool(const Machine&)>& isEarly) const;

    std::size_t bytes() const { return m_ledger.bytes(); }

private:
    /// Gives the change in the bytes for whole tensors.
    std::int64_t account(const Checkpoint& checkpoint, bool isAdded);
    void thin(std::int64_t focus);

    std::size_t m_budget;
    Ledger m_ledger;
    /// In order of position.
    std::vector<std::unique_ptr<Checkpoint>> m_held;
};

} // namespace backstep
