#include "app/commands/Command.h"
#include "app/commands/WindowProgram.h"
#include "app/commands/Workload.h"
#include "app/common/Devices.h"
#include "app/output/CheckReport.h"
#include "app/output/Progress.h"
#include "app/output/TensorReport.h"
#include "app/output/TripLog.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/ops/Recorded.h"
#include "core/runtime/Executable.h"

#include <nlohmann/json.hpp>

#include <numeric>

namespace backstep {
namespace {

double sumOfElements(const Tensor& tensor)
{
    const std::vector<double> elements = tensor.toDoubles();
    return std::accumulate(elements.begin(), elements.end(), 0.0);
}

StyledText reportGradients(const Workload& workload, const Executable::Gradients& result)
{
    const NamedTensor& loss = result.loss;
    const std::string name = withControlsEscaped(loss.name);
    StyledText text;
    text.add("The loss on " + workload.device->name() + ": ", TextStyle::Muted)
        .add(loss.tensor.count() == 1 ? name : "sum(" + name + ")", TextStyle::Name)
        .add(" = " + formatReal(sumOfElements(loss.tensor), 6) + "\n\n");
    if (result.gradients.empty())
        return text.add("The model has no float input or parameter.\n");
    return text.add(reportTensors("gradient", result.gradients)).add(hintAtDiagnosis(result.gradients));
}

class GradCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("--out", "FILE", m_out, "Write the gradients to .npz or .safetensors, or the only one to .npy");
        options.text("--per-iteration", "FILE", m_tripLog, "Write norms and gradient norms of each trip as CSV");
        options.text("--plot", "FILE", m_plot, "Draw the gradient norms of each trip: .svg, .png or .pdf");
        options.flag("--check", m_checks, "Compare with finite differences in float64; exit 1 if they differ");
    }

    int run(const Console& console) override
    {
        requireKnownFormats();
        const Workload workload = Workload::loadUnchecked(m_model);
        if (const std::vector<std::string> replayed = replayedOperators(*workload.graph); m_checks && !replayed.empty())
            fail("--check needs to compute {} for other operands, and it is only replayed", replayed.front());
        requireWritable({{m_out}, {m_tripLog}, {m_plot}});
        const Progress progress("differentiating");
        const auto result =
            Executable(workload.graph, workload.device, workload.options).differentiate(workload.inputs);
        workload.noticeDeparture(&result);
        workload.noticeFallbacks();
        writeFiles(workload, result.gradients);
        if (!console.isJson())
            Console::print(reportGradients(workload, result));

        std::vector<InputCheck> checks;
        if (m_checks)
            checks =
                checkGradients(*workload.graph, workload.inputs, result.gradients, openDevice("cpu"), workload.options);
        if (console.isJson())
            Console::printJson(toJson(workload, result, checks));
        else if (!checks.empty())
            Console::print(StyledText().add("\n").add(reportCheck(*workload.graph, checks)));
        return anyDiffers(checks) ? exit_status::Finding : exit_status::Success;
    }

private:
    void requireKnownFormats() const
    {
        if (!m_out.empty())
            requireArrayFile(m_out);
        if (!m_plot.empty())
            requirePictureFile(m_plot);
    }

    void writeFiles(const Workload& workload, const NamedTensors& gradients) const
    {
        if (!m_out.empty())
            writeArrays(m_out, gradients);
        if (!m_tripLog.empty()) {
            Session session(workload.graph, workload.inputs, workload.device, workload.options);
            writeFileAtomically(m_tripLog, recordTripsAsCsv(session));
        }
        if (!m_plot.empty())
            drawOffscreen(m_model.toArguments(), "--plot", m_plot);
    }

    Json toJson(const Workload& workload, const Executable::Gradients& result,
                const std::vector<InputCheck>& checks) const
    {
        Json json;
        json["device"] = workload.device->name();
        json["loss"] = {{"name", result.loss.name}, {"sum", numberToJson(sumOfElements(result.loss.tensor))}};
        json["gradients"] = tensorsToJson(result.gradients);
        if (m_checks)
            json["check"] = checkToJson(checks);
        return json;
    }

    ModelOptions m_model;
    std::string m_out;
    std::string m_tripLog;
    std::string m_plot;
    bool m_checks = false;
};

} // namespace

std::unique_ptr<Command> createGradCommand()
{
    return std::make_unique<GradCommand>();
}

} // namespace backstep
