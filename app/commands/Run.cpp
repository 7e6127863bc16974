#include "app/commands/Command.h"
#include "app/commands/Workload.h"
#include "app/output/Progress.h"
#include "app/output/TensorReport.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/runtime/Executable.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// A graph may return one value twice, and a file holds a name once.
NamedTensors withoutRepeats(const NamedTensors& outputs)
{
    std::map<std::string_view, const Tensor*> seen;
    NamedTensors distinct;
    for (const NamedTensor& output : outputs) {
        const auto [first, isNew] = seen.emplace(output.name, &output.tensor);
        if (isNew || !sameBits(*first->second, output.tensor))
            distinct.push_back(output);
    }
    return distinct;
}

class RunCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("--out", "FILE", m_out, "Write the outputs to .npz or .safetensors, or the only one to .npy");
    }

    int run(const Console& console) override
    {
        if (!m_out.empty())
            requireArrayFile(m_out);
        const Workload workload = Workload::load(m_model);
        requireWritable({{m_out}});
        const Progress progress("running");
        const NamedTensors outputs = Executable(workload.graph, workload.device, workload.options).run(workload.inputs);
        workload.noticeFallbacks();
        if (!m_out.empty())
            writeArrays(m_out, withoutRepeats(outputs));

        if (console.isJson())
            Console::printJson({{"device", workload.device->name()}, {"outputs", tensorsToJson(outputs)}});
        else
            Console::print(reportTensors("output", outputs).add(hintAtDiagnosis(outputs)));
        return exit_status::Success;
    }

private:
    ModelOptions m_model;
    std::string m_out;
};

} // namespace

std::unique_ptr<Command> createRunCommand()
{
    return std::make_unique<RunCommand>();
}

} // namespace backstep
