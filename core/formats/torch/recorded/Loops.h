#pragma once

#include "core/formats/rolling/Rolling.h"
#include "core/formats/torch/recorded/Context.h"

namespace backstep::recorded {

/// Tells the rolling pass of the program's loops, and of the variables to name their carried values after.
class Loops {
public:
    explicit Loops(const Context& context) : m_context(context) {}

    /// At its event, while the values hold what was assigned.
    void note(const Bind& bind, const Site& site);
    /// For the finished graph, which must have its sources.
    rolling::SourceLoops describe() const;

private:
    struct Naming {
        ValueId value = 0;
        std::int64_t frame = 0;
        std::string variable;
        int stackDepth = 0;
    };

    rolling::SourceLoops::Loop describe(const PythonLoop& loop) const;
    std::unordered_map<ValueId, std::string> bestNames() const;

    const Context& m_context;
    std::vector<Naming> m_namings;
};

} // namespace backstep::recorded
