#pragma once

#include "core/formats/torch/recorded/Context.h"

namespace backstep::recorded {

/// Turns recorded calls into nodes, through the ATen table or as replays.
class Calls {
public:
    explicit Calls(Context& context) : m_context(context), m_hasRequiredGradient(context.recording.values.size()) {}

    /// Defines the call's results, and writes to what it writes to. Of a call that raised, it gives the results that
    /// the call would have had.
    std::vector<Value*> translate(const Call& call);
    /// The `decision` of the latest call, if Python took a value from it.
    const Node* latestDecision() const { return m_latestDecision; }

private:
    class Translation;

    Context& m_context;
    /// By value. One that has, and then does not, was frozen in between.
    std::vector<bool> m_hasRequiredGradient;
    const Node* m_latestDecision = nullptr;
};

} // namespace backstep::recorded
