#include "core/project/file/RolledLoops.h"

#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/rolling/FormerNames.h"
#include "core/ir/DebugInfo.h"
#include "core/project/file/ProjectFile.h"

namespace backstep {

Project openWithLoopsRolled(const std::string& pathOrExample, const std::string& method)
{
    if (lowerCaseExtension(pathOrExample) == projectExtension || isProjectFile(pathOrExample))
        return openProject(pathOrExample, method);
    Model model = readModel(pathOrExample, method);
    if (model.mayBeUnrolled)
        rolling::rollUnrolledFile(*model.graph);
    return {.graph = std::move(model.graph), .exampleInputs = std::move(model.exampleInputs)};
}

void bringLossOutOfLoops(Project& project)
{
    if (!project.graph->debugInfo().formerNames->values.contains(project.options.loss))
        return;
    std::unique_ptr<Graph> graph = project.graph->clone();
    if (rolling::bringOutOfLoops(*graph, project.options.loss))
        project.graph = std::move(graph);
}

} // namespace backstep
