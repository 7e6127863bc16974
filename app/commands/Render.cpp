#include "app/commands/Command.h"
#include "app/commands/WindowProgram.h"
#include "app/common/ModelOptions.h"
#include "core/base/Files.h"
#include "core/project/Project.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class RenderCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("--out", "FILE", m_out, "The picture: .svg, .png or .pdf", Options::Need::Required);
    }

    int run(const Console& console) override
    {
        requirePictureFile(m_out);
        // Bad files are then reported here, in --json too, and not only by the other program.
        const Project project = m_model.open();
        Console::noteModel(*project.graph);
        std::ranges::for_each(givenInputs(project, m_model.inputsFor(project)).notices, Console::notice);
        requireWritable({{m_out}});
        drawOffscreen(m_model.toArguments(), "--render", m_out);
        if (console.isJson())
            Console::printJson({{"out", m_out}});
        return exit_status::Success;
    }

private:
    ModelOptions m_model{.rollsLoops = true};
    std::string m_out;
};

} // namespace

std::unique_ptr<Command> createRenderCommand()
{
    return std::make_unique<RenderCommand>();
}

} // namespace backstep
