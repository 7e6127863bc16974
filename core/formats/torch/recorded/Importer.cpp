#include "core/formats/torch/recorded/Importer.h"

#include "core/formats/importing/Liveness.h"
#include "core/formats/torch/aten/Emitter.h"
#include "core/formats/torch/recorded/Calls.h"
#include "core/formats/torch/recorded/CustomGradients.h"
#include "core/formats/torch/recorded/Interface.h"
#include "core/formats/torch/recorded/Loops.h"
#include "core/formats/torch/recorded/MadeLeaves.h"
#include "core/formats/torch/recorded/PythonVariables.h"
#include "core/formats/torch/recorded/Replays.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Recorded.h"

namespace backstep::recorded {
namespace {

/// Goes through the events once, and hands each to the part that knows it.
class EventWalk {
public:
    explicit EventWalk(const Recording& recording)
        : m_recording(recording),
          m_context(recording),
          m_interface(m_context),
          m_calls(m_context),
          m_customs(m_context),
          m_loops(m_context),
          m_variables(m_context)
    {
        for (const OutsideTensor& tensor : recording.outside) {
            m_customs.applyHooks(tensor.value);
            if (m_interface.inputFor(tensor.value))
                m_customs.noteLeaf(tensor.value);
        }
        m_context.claimNewNodes();
        for (int index = 0; index < countOf(recording.events); ++index)
            translate(index);
        m_context.block = m_context.graph->root();
    }

    ImportedRecording finish(const std::map<std::string, std::string>& sources)
    {
        stopWherePythonRaised();
        m_interface.addOutputs(m_resultsIfRaised);
        m_interface.addUpdates();
        const bool lacksGradients = m_customs.finish();
        removeUnusedNodes();
        for (const auto& [file, text] : sources)
            m_context.graph->setSource(file, text);
        m_variables.finish(rolling::rollLoops(*m_context.graph, m_loops.describe()));
        const bool canDifferentiate = m_interface.hasLoss() || !lacksGradients;
        return {std::move(m_context.graph), m_interface.exampleInputs(),
                canDifferentiate ? m_interface.withRespectTo() : std::vector<std::string>(), recordedRun()};
    }

    RecordedRun::Probe finishAsProbe()
    {
        RecordedRun::Probe probe;
        const aten::Emitter emit(aten::Builder(m_context.graph->root()));
        for (const auto& [held, checked] : m_checked) {
            const aten::Symbol wide = emit.cast(aten::Symbol::ofTensor(held), DType::Float64);
            m_context.graph->root()->registerOutput(emit("linalg_vector_norm", {wide}).value);
            probe.values.push_back(checked);
        }
        m_customs.finish();
        m_kept.clear();
        removeUnusedNodes();
        probe.graph = std::move(m_context.graph);
        return probe;
    }

private:
    void translate(int index)
    {
        const Event& event = m_recording.events[index];
        m_context.event = index;
        m_context.values.setEvent(index);
        // The other events have no module, or no site at all, and stay where the program was.
        if (event.site.place >= 0 && !std::holds_alternative<Bind>(event.what))
            m_context.site = event.site;
        const bool isBracket = std::holds_alternative<Function>(event.what) || std::holds_alternative<End>(event.what);
        try {
            if (isBracket || !m_customs.isSkipping())
                std::visit([this](const auto& what) { on(what); }, event.what);
        } catch (const Error& error) {
            fail("event {} of the recording, at {}: {}", index, m_context.places.describe(m_context.site),
                 error.what());
        }
        m_context.claimNewNodes();
    }

    void on(const Call& call)
    {
        const bool endsStep = m_recording.exception && m_recording.exception->event == m_context.event;
        // The program caught what this call raised.
        if (call.hasRaised && !endsStep)
            return;
        // A part of a gradient belongs to the line that it differentiates, on the trip where it is computed.
        if (call.differentiates >= 0) {
            const Site& origin = m_recording.events[call.differentiates].site;
            m_context.site = {origin.place, m_context.site.trip, origin.module};
        }
        for (const int value : call.writes)
            m_customs.beforeWrite(value);
        m_resultsIfRaised = m_calls.translate(call);
        for (const int value : call.writes)
            m_variables.afterWrite(value);
        std::vector<const Argument*> results;
        collectTensors(call.out, results);
        for (const Argument* result : results)
            m_customs.applyHooks(result->value());
    }

    void on(const Alias& alias)
    {
        const aten::Builder builder = m_context.builder();
        try {
            m_context.values.defineByStrides(builder, alias.of, alias.value, alias.isAttached);
        } catch (const aten::Unsupported&) {
            m_context.values.defineAsRefused(alias.value, "a tensor that no call made, on the storage of another,");
        }
        m_customs.applyHooks(alias.value);
    }

    void on(const Fill& fill)
    {
        const aten::Builder builder = m_context.builder();
        m_context.values.variable(builder, fill.value)
            ->write(builder, m_context.values.symbolFor(fill.value, replayFill(m_context, fill)));
        m_variables.afterWrite(fill.value);
    }

    void on(const Read& read)
    {
        const aten::Builder builder = m_context.builder();
        if (m_recording.windowOf(read.value).unsupported.empty())
            markDecision(m_context, builder, m_context.values.read(builder, read.value).value,
                         m_context.constantOf(builder, read));
    }

    /// A variable holds the value, so it stays in the graph to be looked at even if the loss does not need it.
    void on(const Check& check)
    {
        Value* held = m_context.values.current(check.value);
        if (!held)
            return;
        m_kept.insert(held->node());
        // A view whose storage has changed would have to be taken again, and only a read does that.
        if (m_context.isAtTop() && !held->isBlockInput() && m_context.values.isUpToDate(check.value)) {
            const int made = m_context.eventsOfNodes[held->node()->id()];
            const Site& site = made < 0 ? m_context.site : m_recording.events[made].site;
            m_checked.push_back({held, {check.norm, m_context.places.describe(site), held->node()->provenance()}});
        }
    }

    void on(const Backward& backward)
    {
        if (!m_context.isAtTop())
            fail("backward() begins within a block");
        m_interface.addLosses(backward);
    }

    void on(const Bind& bind)
    {
        const Site& site = m_recording.events[m_context.event].site;
        m_loops.note(bind, site);
        m_variables.bind(bind, site);
    }

    void on(const FirstUse& /*use*/) {}
    void on(const Hook& /*hook*/) {}
    void on(const Function& function) { m_customs.begin(function); }
    void on(const Gradient& gradient) { m_customs.begin(gradient); }
    void on(const Accumulate& accumulation) { m_customs.accumulate(accumulation); }
    void on(const End& end) { m_customs.end(end); }

    /// If Python raised right after it tested a flag, the run stops only while the flag is as it was.
    void stopWherePythonRaised()
    {
        if (!m_recording.exception || m_recording.exception->event >= 0 || m_interface.hasLoss())
            return;
        const aten::Builder builder = m_context.builder();
        const Node* decision = m_calls.latestDecision();
        const bool isTested =
            decision && decision->block() == m_context.block && decision->input(1)->literal()->dtype() == DType::Bool;
        Value* condition = isTested ? builder.add("equal", decision->inputs()) : nullptr;
        builder.append(op::Raise, {condition}, {{"message", m_recording.exception->description}}, 0);
    }

    void removeUnusedNodes()
    {
        const auto isWanted = [&](const Node& node) { return importing::isUpdate(node) || m_kept.contains(&node); };
        m_context.claimNewNodes();
        importing::Liveness(*m_context.graph, isWanted).sweep(*m_context.graph->root());
    }

    RecordedRun recordedRun() const
    {
        RecordedRun run{.tolerance = m_context.tolerance};
        if (m_recording.exception && !m_interface.hasLoss()) {
            const int event = m_recording.exception->event;
            const Site& site = event < 0 ? m_context.site : m_recording.events[event].site;
            run.exception =
                fmt::format("{} (at {})", m_recording.exception->description, m_context.places.describe(site));
        }
        if (!m_interface.hasLoss())
            return run;
        run.loss = m_interface.recordedLoss();
        for (const LeafGradient& gradient : m_recording.gradients) {
            if (const Value* input = m_interface.inputFor(gradient.value))
                run.gradients.push_back({input->name(), gradient.norm, gradient.nonFinite == 0});
        }
        return run;
    }

    const Recording& m_recording;
    Context m_context;
    Interface m_interface;
    Calls m_calls;
    CustomGradients m_customs;
    Loops m_loops;
    PythonVariables m_variables;
    std::vector<Value*> m_resultsIfRaised;
    std::set<const Node*> m_kept;
    std::vector<std::pair<Value*, RecordedRun::CheckedValue>> m_checked;
};

} // namespace

ImportedRecording importTorchRecording(Header header, const RecordingMembers& members)
{
    const auto recording = std::make_shared<Recording>(readRecording(std::move(header), members.events));
    differentiateInputsMadeLeaves(*recording);
    ImportedRecording imported = EventWalk(*recording).finish(members.sources);
    imported.run.probe = [recording] { return EventWalk(*recording).finishAsProbe(); };
    return imported;
}

} // namespace backstep::recorded
