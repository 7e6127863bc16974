#include "core/formats/jax/Importer.h"

#include "core/formats/importing/Liveness.h"
#include "core/formats/jax/Lowering.h"
#include "core/formats/rolling/Repeats.h"

namespace backstep::jax {
namespace {

/// The norm of each variable that JAX measured, with the loops of Python left unrolled.
RecordedRun::Probe probeOf(const Program& program)
{
    RecordedRun::Probe probe{std::make_unique<Graph>(), {}};
    Block* root = probe.graph->root();
    Lowering lowering(program, *probe.graph);
    for (const auto& [value, norm] : program.checks) {
        if (!lowering.isDefined(value))
            continue;
        Value* held = lowering.read(value);
        const Provenance provenance = held->node()->provenance();
        Value* wide = root->append("cast", {root->append("abs", {held})->output()}, {{"to", "float64"}})->output();
        root->registerOutput(root->append("reduce_l2", {wide})->output());
        probe.values.push_back({norm, provenance.location(), provenance});
    }
    lowering.finish();
    return probe;
}

/// JAX traces a loop of Python's trip by trip.
void rollPythonLoops(Graph& graph)
{
    const rolling::SourceLoops loops = rolling::findRepeats(graph);
    if (loops.loops.empty())
        return;
    rolling::rollLoops(graph, loops);
    importing::Liveness(graph).sweep(*graph.root());
}

} // namespace

recorded::ImportedRecording importRecording(recorded::Header header, const recorded::RecordingMembers& members)
{
    const auto program = std::make_shared<const Program>(readProgram(std::move(header), members));
    recorded::ImportedRecording imported{.graph = std::make_unique<Graph>()};
    Graph& graph = *imported.graph;
    Lowering lowering(*program, graph);
    for (const auto& [value, name] : program->outputs) {
        Value* output = lowering.read(value);
        // A value has only one name.
        if (output->isBlockInput() || std::ranges::count(output->uses(), graph.root()->returnNode(), &Use::user) > 0)
            output = graph.root()->append("identity", {output})->output();
        lowering.names().claim(output, name, importing::Claim::Interface);
        graph.root()->registerOutput(output);
    }
    lowering.finish();
    for (const auto& [file, text] : members.sources)
        graph.setSource(file, text);
    rollPythonLoops(graph);

    for (const Value* input : graph.root()->inputs()) {
        if (!input->isParameter())
            imported.exampleInputs.insert(input->id());
        else if (!input->isFrozen())
            imported.withRespectTo.push_back(input->name());
    }
    imported.run = {.loss = program->loss,
                    .exception = program->header.exception ? program->header.exception->description : "",
                    .tolerance = program->tolerance,
                    .probe = [program] { return probeOf(*program); }};
    for (const recorded::LeafGradient& gradient : program->header.gradients) {
        if (const Value* input = lowering.inputFor(gradient.value))
            imported.run.gradients.push_back({input->name(), gradient.norm, gradient.nonFinite == 0});
    }
    return imported;
}

} // namespace backstep::jax
