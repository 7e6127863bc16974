#pragma once

#include "core/formats/torch/recorded/Context.h"

#include <set>

namespace backstep::recorded {

/// Makes the graph's inputs from the tensors that came from outside, and its outputs from the losses.
class Interface {
public:
    /// Defines the values from outside: the step's inputs first, and then what the model holds.
    explicit Interface(Context& context);

    /// Null for a literal, and for a value that a call made.
    Value* inputFor(int value) const;

    void addLosses(const Backward& backward);
    bool hasLoss() const { return m_loss != nullptr; }
    /// The sum of what the framework's losses held, each weighted by its seed. Empty if a seed is not known.
    std::optional<double> recordedLoss() const { return m_recordedLoss; }

    /// The loss, or without one `resultsIfRaised` and the tensors that no later call reads.
    void addOutputs(const std::vector<Value*>& resultsIfRaised);
    /// Says what the step has written to the tensors that the model holds.
    void addUpdates();

    std::set<ValueId> exampleInputs() const;
    /// The inputs and parameters that the framework differentiated for.
    std::vector<std::string> withRespectTo() const;

private:
    void addInput(const OutsideTensor& tensor, bool isDifferentiated);
    std::vector<int> unreadValues() const;

    struct Input {
        const OutsideTensor* tensor = nullptr;
        Value* value = nullptr;
        VariablePtr variable;
        bool isDifferentiated = false;
    };

    Context& m_context;
    std::vector<Input> m_inputs;
    std::map<int, Value*> m_inputsByValue;
    /// The values that `ones_like` made, which is how `backward()` seeds a loss by itself.
    std::set<int> m_ones;
    Value* m_loss = nullptr;
    std::optional<double> m_recordedLoss = 0.0;
};

} // namespace backstep::recorded
