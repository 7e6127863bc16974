#include "core/ir/RecordedRun.h"

#include "core/ir/DebugInfo.h"

namespace backstep {

const RecordedRun* recordedRunOf(const Graph& graph)
{
    const RecordedRun* run = graph.debugInfo().recordedRun.get();
    return run && run->graph.lock().get() == &graph ? run : nullptr;
}

void setRecordedRun(const std::shared_ptr<Graph>& graph, RecordedRun run)
{
    run.graph = graph;
    graph->debugInfo().recordedRun = std::make_shared<const RecordedRun>(std::move(run));
}

} // namespace backstep
