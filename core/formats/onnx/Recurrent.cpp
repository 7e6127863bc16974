#include "core/formats/onnx/Cells.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

/// LSTM, GRU or RNN as a loop for each direction.
class RecurrentLowering {
public:
    using HiddenReader = std::function<Value*(const Builder&, Value*)>;

    RecurrentLowering(Source& source, HiddenReader readHidden)
        : m_source(source), m_build(source.builder), m_readHidden(std::move(readHidden))
    {
        takeDirections();
        m_timeAxis = source.takeInteger("layout", 0);
        if (m_timeAxis != 0 && m_timeAxis != 1)
            fail("the layout {} is neither 0 nor 1", m_timeAxis);
        // The weights' shapes say the same.
        source.attributes.erase("hidden_size");
        m_cell.clip = source.take<double>("clip");
        std::vector<std::string> activations{"Tanh"};
        if (source.op == "LSTM") {
            activations = {"Sigmoid", "Tanh", "Tanh"};
            m_cell.couplesInputAndForget = source.takeInteger("input_forget", 0) != 0;
            m_stateNames.emplace_back("c");
            m_prepareStep = lstmStep;
        } else if (source.op == "GRU") {
            activations = {"Sigmoid", "Tanh"};
            m_cell.isLinearBeforeReset = source.takeInteger("linear_before_reset", 0) != 0;
            m_prepareStep = gruStep;
        }
        m_activationCount = activations.size();
        m_activations = takeActivations(source, activations, countOf(m_reversed));
    }

    Values lower()
    {
        m_length = m_build.sizeOf("length", m_source.input(X), m_timeAxis);
        if (Value* lengths = m_source.optionalInput(Lengths); !lengths->isNone()) {
            Value* wide = m_build.add("lengths", "cast", {lengths}, {{"to", std::string("int64")}});
            m_lengthColumn = m_build.add("length_column", "unsqueeze", {wide, m_build.integers("axes", {1})});
        }
        std::vector<Values> byDirection;
        byDirection.reserve(m_reversed.size());
        for (int direction = 0; direction < countOf(m_reversed); ++direction)
            byDirection.push_back(lowerDirection(direction));

        Values results;
        for (int output = 0; output <= countOf(m_stateNames); ++output) {
            // With the batch first, directions come after it and after time; otherwise just before the batch.
            const std::int64_t axis = m_timeAxis + (output == 0 ? 1 : 0);
            results.push_back(m_source.wantsOutput(output) ? joinDirections(byDirection, output, axis) : nullptr);
        }
        return results;
    }

private:
    enum Operand : std::uint8_t { X, InputWeights, HiddenWeights, Biases, Lengths, InitialH, InitialC, Peepholes };

    void takeDirections()
    {
        const std::string direction = m_source.take<std::string>("direction").value_or("forward");
        if (direction == "bidirectional")
            m_reversed = {false, true};
        else if (direction == "forward" || direction == "reverse")
            m_reversed = {direction == "reverse"};
        else
            fail("the direction '{}' is not forward, reverse or bidirectional", direction);
    }

    /// The states of all trips (null if they are not wanted), then the final state.
    Values lowerDirection(int direction) const
    {
        const bool reversed = m_reversed[direction];
        const Builder outside = m_reversed.size() == 1 ? m_build : m_build.part(reversed ? "reverse" : "forward");
        Value* index = outside.integer("direction", direction);
        const CellStep step = m_prepareStep(outside, cellOf(outside, direction, index));
        const bool collects = m_source.wantsOutput(0);
        const CountedLoop loop(outside, initialState(outside, index), std::vector<std::string>(collects ? 1 : 0, "y"));
        lowerTrip(loop, step, reversed);
        loop.repeat(m_length);

        Values results = loop.finalState();
        for (int part = 0; part < countOf(m_stateNames); ++part) {
            outside.named(loop.state()[part], m_stateNames[part]);
            outside.named(results[part], m_stateNames[part] + "_last");
        }
        Value* states = nullptr;
        if (collects) {
            const Attributes stacking{{"axis", m_timeAxis}, {"new_axis", std::int64_t{1}}};
            states = outside.add("states", op::ListConcat, {loop.collected(0)}, stacking);
            states = reversed ? outside.flip("states_in_order", states, m_timeAxis) : states;
        }
        results.insert(results.begin(), states);
        return results;
    }

    void lowerTrip(const CountedLoop& loop, const CellStep& step, bool reversed) const
    {
        const Builder& body = loop.body();
        Value* position = reversed ? loop.counterFromEnd() : loop.counter();
        Value* x = body.select("x_t", m_source.input(X), m_timeAxis, position);
        const bool collects = m_source.wantsOutput(0);
        Values state = loop.state();
        state.front() = m_readHidden(body, state.front());
        if (!m_lengthColumn) {
            const Values next = step(body, x, state);
            loop.finishTrip(next, collects ? Values{next[0]} : Values{});
            return;
        }
        // Past its length a sequence keeps its state and gives zeros. Its padding is never read, NaN or not.
        Value* time = reversed ? body.add("time", "add", {m_length, position}) : position;
        Value* active = body.add("active", "less", {time, m_lengthColumn});
        Value* zero = body.real("zero", 0, x);
        Values next = step(body, body.add("x_unpadded", "where", {active, x, zero}), state);
        const Values collected = collects ? Values{body.add("y_t", "where", {active, next[0], zero})} : Values{};
        for (int part = 0; part < countOf(next); ++part)
            next[part] = body.add(m_stateNames[part] + "_held", "where", {active, next[part], loop.state()[part]});
        loop.finishTrip(next, collected);
    }

    Cell cellOf(const Builder& outside, int direction, Value* index) const
    {
        const auto share = [&](std::string_view role, Value* operand) {
            return operand->isNone() ? operand : outside.select(role, operand, 0, index);
        };
        Cell cell = m_cell;
        cell.inputWeights = share("input_weights", m_source.input(InputWeights));
        cell.hiddenWeights = share("hidden_weights", m_source.input(HiddenWeights));
        cell.biases = share("biases", m_source.optionalInput(Biases));
        cell.peepholes = share("peepholes", m_source.optionalInput(Peepholes));
        cell.activations =
            ArrayRef<Activation>(m_activations).slice(direction * m_activationCount, m_activationCount).vec();
        return cell;
    }

    Values initialState(const Builder& outside, Value* index) const
    {
        Values state;
        Value* zeros = nullptr;
        for (int part = 0; part < countOf(m_stateNames); ++part) {
            Value* given = m_source.optionalInput(InitialH + part);
            if (given->isNone() && !zeros)
                zeros = zeroState(outside);
            state.push_back(given->isNone() ? zeros
                                            : outside.select(m_stateNames[part] + "0", given, m_timeAxis, index));
        }
        return state;
    }

    Value* zeroState(const Builder& outside) const
    {
        const auto sizeAlong = [&](std::string_view role, Value* tensor, std::int64_t axis) {
            return outside.add(role, "shape", {tensor}, {{"start", axis}, {"end", axis + 1}});
        };
        Value* batch = sizeAlong("batch_size", m_source.input(X), 1 - m_timeAxis);
        Value* hidden = sizeAlong("hidden_size", m_source.input(HiddenWeights), 2);
        Value* shape = outside.add("state_shape", "concat", {batch, hidden}, {{"axis", std::int64_t{0}}});
        return outside.add("zero_state", "expand", {outside.real("zero", 0, m_source.input(X)), shape});
    }

    Value* joinDirections(const std::vector<Values>& byDirection, int output, std::int64_t axis) const
    {
        Values parts;
        for (const Values& results : byDirection)
            parts.push_back(m_build.add("direction", "unsqueeze", {results[output], m_build.integers("axes", {axis})}));
        return parts.size() == 1 ? parts.front() : m_build.add("both_directions", "concat", parts, {{"axis", axis}});
    }

    Source& m_source;
    const Builder& m_build;
    HiddenReader m_readHidden;
    std::vector<bool> m_reversed;
    /// Of X, which is also the axis of directions in a state.
    std::int64_t m_timeAxis = 0;
    std::vector<std::string> m_stateNames{"h"};
    CellStep (*m_prepareStep)(const Builder&, const Cell&) = rnnStep;
    /// What the directions share.
    Cell m_cell;
    std::vector<Activation> m_activations;
    std::size_t m_activationCount = 0;
    Value* m_length = nullptr;
    /// `sequence_lens` as [batch, 1], or null.
    Value* m_lengthColumn = nullptr;
};

} // namespace

Values lowerRecurrent(Source& source)
{
    return lowerRecurrentWith(source, [](const Builder&, Value* hidden) { return hidden; });
}

Values lowerRecurrentWith(Source& source, const std::function<Value*(const Builder&, Value*)>& readHidden)
{
    return RecurrentLowering(source, readHidden).lower();
}

} // namespace backstep::onnx
