#include "core/diagnosis/leaks/LeakBlame.h"

#include "core/diagnosis/leaks/ForwardWalk.h"
#include "core/diagnosis/leaks/Labels.h"

namespace backstep {
namespace {

class BlameWalk : public ForwardWalk {
public:
    BlameWalk(Debuggee& debuggee, const AxisCut& cut, std::int64_t resultLength)
        : m_engine(debuggee.engine()),
          m_cut(cut),
          m_resultLength(resultLength),
          m_alteredRun(cut.alteredRun(debuggee.run())),
          m_altered(m_alteredRun->start()),
          m_spreader(debuggee),
          m_states(debuggee.program().missingSlot() + 1)
    {
        m_states[cut.input] = compare(debuggee.run().start(), cut.input);
    }

    std::optional<LeakBlame> blameOf(Slot slot) const { return m_parting ? m_parting : m_states[slot].blame; }

private:
    struct State {
        bool readsInput = false;
        /// Labels of 1 where it has changed, and where it has not. Undefined if it was not compared.
        Tensor changed;
        Tensor unchanged;
        bool isSound = false;
        bool hasAxis = false;
        std::optional<LeakBlame> blame;
    };

    bool isOver() const override { return m_parting.has_value(); }

    /// False if the altered run does not pass the same position.
    bool keepUp(const Machine& machine)
    {
        m_alteredRun->drive(m_altered, machine.position());
        return m_altered.position() == machine.position();
    }

    State compare(const Machine& machine, Slot slot) const
    {
        State state{.readsInput = true};
        const auto* original = std::get_if<Tensor>(&machine.value(slot));
        const auto* altered = std::get_if<Tensor>(&m_altered.value(slot));
        if (!original || !altered || !original->hasData() || !altered->hasData() ||
            original->sizes() != altered->sizes())
            return state;
        const DimsRef sizes = original->sizes();
        const Dims changed =
            changedElements(m_engine.device().download(*original), m_engine.device().download(*altered));
        state.isSound = changed.empty();
        for (int axis = 0; axis < countOf(sizes); ++axis) {
            if (sizes[axis] != m_cut.length && sizes[axis] != m_resultLength)
                continue;
            state.hasAxis = true;
            state.isSound = state.isSound || !m_cut.firstKept(changed, sizes, axis);
        }
        const auto labelOf = [&](float ofChanged) {
            Tensor label = Tensor::full(DType::Float32, sizes.vec(), 1 - ofChanged);
            const std::span<float> elements = label.writable<float>();
            for (const std::int64_t element : changed)
                elements[element] = ofChanged;
            return m_engine.place(label);
        };
        state.changed = labelOf(1);
        state.unchanged = labelOf(0);
        return state;
    }

    /// Whether an element of a result reads both changed and unchanged elements that come from the input.
    bool mixes(const Machine& machine, const Program::NodeInfo& node, int result)
    {
        const auto readersOf = [&](Tensor State::* label) {
            std::vector<Tensor> labels(node.inputs.size());
            for (int input = 0; input < countOf(node.inputs); ++input)
                labels[input] = isFirstMention(node, input) ? m_states[node.inputs[input]].*label : Tensor();
            const Tensor readers = m_spreader.spread(machine, node, std::move(labels))[result];
            return readers.defined() ? m_engine.device().download(readers).toDoubles() : std::vector<double>();
        };
        const std::vector<double> ofChanged = readersOf(&State::changed);
        const std::vector<double> ofUnchanged = readersOf(&State::unchanged);
        for (std::size_t element = 0; element < ofChanged.size(); ++element) {
            if (ofChanged[element] > 0 && ofUnchanged[element] > 0)
                return true;
        }
        return false;
    }

    /// What a result inherits: the earliest blame among the node's operands. Empty if none of them reads the input.
    std::optional<State> inheritedFrom(const Program::NodeInfo& node) const
    {
        std::optional<State> inherited;
        for (int input = 0; input < countOf(node.inputs); ++input) {
            const Slot slot = node.inputs[input];
            if (slot == noSlot || !m_states[slot].readsInput || node.definition->roleOf(input) == Port::Role::Type)
                continue;
            const std::optional<LeakBlame>& blame = m_states[slot].blame;
            if (!inherited || (blame && (!inherited->blame || blame->position < inherited->blame->position)))
                inherited = {.readsInput = true, .blame = blame};
        }
        return inherited;
    }

    /// Comparing all of `out` on each trip of `out[t] = h` would be quadratic. It is compared when the loop ends.
    static bool isWrittenInPlace(const Machine& machine, Slot slot)
    {
        const auto* tensor = std::get_if<Tensor>(&machine.value(slot));
        return tensor && machine.block().loopDepth > 0 && tensor->count() > machine.lastWork();
    }

    void ran(const Machine& machine, const Program::NodeInfo& node) override
    {
        const std::optional<State> inherited = inheritedFrom(node);
        if (inherited && !keepUp(machine))
            m_parting = inherited->blame.value_or(LeakBlame{node.node, machine.position(), true});
        for (int result = 0; result < countOf(node.outputs); ++result) {
            const Slot slot = node.outputs[result];
            State& state = m_states[slot] = inherited.value_or(State());
            if (!inherited || m_parting || isWrittenInPlace(machine, slot))
                continue;
            state = compare(machine, slot);
            if (state.isSound)
                continue;
            state.blame = inherited->blame;
            if (!state.blame &&
                (state.hasAxis || (node.kind == Program::NodeKind::Tensor && mixes(machine, node, result))))
                state.blame = {node.node, machine.position()};
        }
    }

    void handedOver(const Machine& machine, const Program::NodeInfo& frame, const std::vector<Slot>& from,
                    const std::vector<Slot>& to) override
    {
        if (!keepUp(machine)) {
            m_parting = {frame.node, machine.position(), true};
            return;
        }
        std::vector<State> handed;
        for (std::size_t position = 0; position < to.size(); ++position)
            handed.push_back(m_states[from[position]]);
        for (std::size_t position = 0; position < to.size(); ++position) {
            State& state = m_states[to[position]] = std::move(handed[position]);
            if (&to != &frame.outputs || !state.readsInput || state.changed.defined())
                continue;
            const std::optional<LeakBlame> blame = state.blame;
            state = compare(machine, to[position]);
            if (!state.isSound)
                state.blame = blame || !state.hasAxis ? blame : LeakBlame{frame.node, machine.position()};
        }
    }

    Engine& m_engine;
    AxisCut m_cut;
    /// Of the axis in the result, which may lack the last position.
    std::int64_t m_resultLength;
    std::unique_ptr<Run> m_alteredRun;
    Machine m_altered;
    LabelSpreader m_spreader;
    /// By slot.
    std::vector<State> m_states;
    /// Set where the two runs go different ways, after which nothing can be compared.
    std::optional<LeakBlame> m_parting;
};

} // namespace

std::optional<LeakBlame> blameLeak(Debuggee& debuggee, const AxisCut& cut, Slot result)
{
    BlameWalk walk(debuggee, cut, std::get<Tensor>(debuggee.machine().value(result)).sizes()[cut.axis]);
    walk.walk(debuggee.run(), debuggee.program().slot(result).definedAt);
    return walk.blameOf(result);
}

} // namespace backstep
