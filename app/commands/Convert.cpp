#include "app/commands/Command.h"
#include "app/common/ModelOptions.h"
#include "core/base/Files.h"
#include "core/project/file/ProjectFile.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class ConvertCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("--out", "FILE", m_out, "A project (.backstep) with the inputs and settings given, .onnx or .bir",
                     Options::Need::Required);
    }

    int run(const Console& console) override
    {
        // Only a project can keep the names of the nodes that rolling merges.
        m_model.rollsLoops = lowerCaseExtension(m_out) == projectExtension;
        Project project = m_model.open();
        Console::noteModel(*project.graph);
        requireValidOptions(project.options, *project.graph);
        ResolvedInputs given = givenInputs(project, m_model.inputsFor(project));
        for (const std::string& notice : given.notices)
            Console::notice(notice);
        project.inputs = std::move(given.tensors);

        const std::vector<std::string> warnings = exportProject(project, m_out);
        for (const std::string& warning : warnings)
            Console::notice(warning);
        if (console.isJson())
            Console::printJson({{"out", m_out}, {"warnings", warnings}});
        return exit_status::Success;
    }

private:
    ModelOptions m_model;
    std::string m_out;
};

} // namespace

std::unique_ptr<Command> createConvertCommand()
{
    return std::make_unique<ConvertCommand>();
}

} // namespace backstep
