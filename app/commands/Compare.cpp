#include "app/commands/Command.h"
#include "app/commands/WorkloadPair.h"
#include "app/common/Devices.h"
#include "app/output/Progress.h"
#include "core/diagnosis/comparison/Models.h"
#include "core/diagnosis/comparison/Runs.h"

#include <nlohmann/json.hpp>

#include <charconv>

namespace backstep {
namespace {

double parseTolerance(const std::string& text)
{
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) || number < 0)
        fail("'{}' is not a tolerance: give a number of 0 or more, such as 1e-4", text);
    return number;
}

class CompareCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.positional("OTHER", m_other, "A second model, in any format, which gets the same inputs",
                           Options::Need::Optional);
        options.text(
            "--against", "DEVICE", m_against,
            "Where the second run goes, such as vulkan, cpu:float16 or cpu:float64 (the default for one model)");
        options.each("--rtol", "X", fmt::format("Relative tolerance (default {})", m_options.tolerance.relative),
                     [this](const std::string& text) {
                         m_options.tolerance.relative = parseTolerance(text);
                         m_options.tolerance.isDefault = false;
                     });
        options.each("--atol", "X", fmt::format("Absolute tolerance (default {})", m_options.tolerance.absolute),
                     [this](const std::string& text) {
                         m_options.tolerance.absolute = parseTolerance(text);
                         m_options.tolerance.isDefault = false;
                     });
        options.flag("--all", m_options.listsAll, "Go on past a difference, and list the error along the model");
    }

    int run(const Console& console) override
    {
        m_model.rollsLoops = m_other.empty();
        const WorkloadPair pair = m_other.empty() ? oneModelTwice() : WorkloadPair::load(m_model, optionsOfOther());
        const Workload& first = pair.first;
        const Workload& second = pair.second;
        const Comparison comparison = compare(pair);
        first.noticeFallbacks();
        second.noticeFallbacks();

        std::vector<std::string> madeUp = first.madeUpInputs;
        std::ranges::copy_if(second.madeUpInputs, std::back_inserter(madeUp), [&](const std::string& name) {
            return std::ranges::count(first.madeUpInputs, name) == 0;
        });
        const std::string& other = m_other.empty() ? m_model.model : m_other;
        if (console.isJson()) {
            Json json = toJson(*first.graph, *second.graph, comparison);
            json["first"] = {{"model", m_model.model}, {"device", first.targetName()}};
            json["second"] = {{"model", other}, {"device", second.targetName()}};
            json["made_up_inputs"] = madeUp;
            Console::printJson(json);
        } else {
            const std::string runs = fmt::format("first:  {} on {}\nsecond: {} on {}\n", m_model.model,
                                                 first.targetName(), other, second.targetName());
            Console::print(
                StyledText().add(runs, TextStyle::Muted).add(toText(*first.graph, *second.graph, comparison)));
            if (comparison.difference && comparison.difference->isOverflow && second.floats)
                Console::print(StyledText().add(
                    fmt::format("  diagnose --device {} follows it to what it spoils.\n", second.targetName()),
                    TextStyle::Muted));
            if (!madeUp.empty())
                Console::print(StyledText().add(describeMadeUpInputs(madeUp) + "\n", TextStyle::Heading));
        }
        return comparison.difference ? exit_status::Finding : exit_status::Success;
    }

private:
    Comparison compare(const WorkloadPair& pair) const
    {
        const auto& [first, second, sharedInputs] = pair;
        if (!m_other.empty()) {
            const auto modelOf = [](const Workload& each) {
                return ComparedModel{{.graph = each.graph, .inputs = each.inputs, .options = each.options},
                                     each.device};
            };
            const Progress progress("comparing");
            return compareModels(modelOf(first), modelOf(second), sharedInputs, m_options);
        }
        Session firstRun(first.graph, first.inputs, first.device, first.options);
        Session secondRun(second.graph, second.inputs, second.device, second.options);
        Progress progress("comparing");
        progress.follow(firstRun);
        return compareRuns(firstRun, secondRun, m_options);
    }

    /// A float type that a project keeps holds for both runs, and one on the command line for the first alone.
    WorkloadPair oneModelTwice() const
    {
        Workload given = Workload::loadUnconverted(m_model);
        given.noticeDeparture();
        Workload first = given.in(given.floats);
        const RunTarget saved{.floats = RunTarget::parse(m_model.device).floats ? std::nullopt : given.floats};
        const RunTarget target = RunTarget::parse(m_against.empty() ? "cpu:float64" : m_against).over(saved);
        given.device = openDevice(target.device);
        return {std::move(first), given.in(target.floats)};
    }

    ModelOptions optionsOfOther() const
    {
        ModelOptions options = m_model;
        options.model = m_other;
        options.hasDevice = !m_against.empty();
        options.device = options.hasDevice ? m_against : m_model.device;
        return options;
    }

    ModelOptions m_model;
    std::string m_other;
    std::string m_against;
    ComparisonOptions m_options;
};

} // namespace

std::unique_ptr<Command> createCompareCommand()
{
    return std::make_unique<CompareCommand>();
}

} // namespace backstep
