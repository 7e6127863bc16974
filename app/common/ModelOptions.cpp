#include "app/common/ModelOptions.h"

#include "core/base/Error.h"
#include "core/base/Glob.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"
#include "core/project/file/RolledLoops.h"

#include <charconv>
#include <cmath>

namespace backstep {
namespace {

std::vector<std::string> differentiableInputs(const Graph& graph)
{
    std::vector<std::string> names;
    for (const Value* input : graph.root()->inputs()) {
        const auto dtype = input->stored() ? input->stored()->tensor.dtype() : input->type().dtype;
        if (!dtype || isFloat(*dtype))
            names.push_back(input->name());
    }
    return names;
}

std::string firstFew(const std::vector<std::string>& names)
{
    constexpr std::size_t shown = 12;
    std::string list;
    for (std::size_t index = 0; index < std::min(shown, names.size()); ++index)
        list += (index == 0 ? "" : ", ") + names[index];
    return names.size() > shown ? fmt::format("{} and {} more", list, names.size() - shown) : list;
}

double parseLossScale(std::string_view text)
{
    double scale = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), scale);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(scale) || scale <= 0)
        fail("'{}' is not a loss scale: give a positive number, such as 65536", text);
    return scale;
}

} // namespace

void ModelOptions::declare(Options options, Options::Need modelNeed)
{
    options.positional("MODEL", model, "A project, a model file, or example:NAME", modelNeed);
    options.text("--signature,--method", "NAME", method,
                 "The signature of a SavedModel, or the method of a TorchScript module");
    options.each("--inputs", "FILE", "Inputs by name, from .npz, .safetensors, .pt, or the columns of .csv or .tsv",
                 [this](const std::string& file) { inputs.files.emplace_back(file); });
    options.each("--input", "NAME=VALUE", "One input: 3, [1,2], a .npy or .csv file, normal(2,8), zeros(4)...",
                 [this](const std::string& assignment) { inputs.assignments.push_back(assignment); });
    options.each("--parameters", "FILE", "A state dict to load by key path, from .pt, .safetensors or .npz",
                 [this](const std::string& file) { inputs.parameterFiles.emplace_back(file); });
    options.flag("--keep-missing", inputs.keepsMissingWeights,
                 "Keep the model's own values of the weights that --parameters lacks");
    options.each("--seed", "N", "For inputs that are left out, and for random operators (default 0)",
                 [this](const std::string& seed) {
                     inputs.seed = run.seed = parseCount(seed, 0);
                     hasSeed = true;
                 });
    options.each("--device", "NAME",
                 "auto (a hardware GPU, else cpu), cpu, vulkan or vulkan:N; add :float16 or :autocast-float16",
                 [this](const std::string& name) {
                     device = name;
                     hasDevice = true;
                 });
    options.text("--loss", "NAME", run.loss, "The value whose sum is differentiated (default: the first output)");
    options.each("--loss-scale", "X", "Multiplies the seed of the backward pass, as a GradScaler does (default 1)",
                 [this](const std::string& number) {
                     run.lossScale = parseLossScale(number);
                     hasLossScale = true;
                 });
    options.each("--wrt", "GLOB", "Gradients for these inputs and parameters only",
                 [this](const std::string& pattern) { gradientPatterns.push_back(pattern); });
    options.each("--memory", "SIZE", "Budget for history, such as 256M (default: a quarter of the device's)",
                 [this](const std::string& size) { run.memoryBudget = parseByteSize(size); });
    options.each("--max-trips", "N", "A loop that goes further is a runaway (default 10,000,000)",
                 [this](const std::string& count) {
                     run.maxTrips = parseCount(count, 1);
                     hasMaxTrips = true;
                 });
}

std::vector<std::string> ModelOptions::toArguments() const
{
    std::vector<std::string> arguments;
    if (!model.empty())
        arguments.push_back(model.starts_with('-') ? "./" + model : model);
    const auto add = [&](std::string_view name, const auto& value) {
        arguments.push_back(fmt::format("{}={}", name, value));
    };
    if (!method.empty())
        add("--method", method);
    for (const std::filesystem::path& file : inputs.files)
        add("--inputs", file.string());
    for (const std::string& assignment : inputs.assignments)
        add("--input", assignment);
    for (const std::filesystem::path& file : inputs.parameterFiles)
        add("--parameters", file.string());
    if (inputs.keepsMissingWeights)
        arguments.emplace_back("--keep-missing");
    if (hasSeed)
        add("--seed", inputs.seed);
    if (hasDevice)
        add("--device", device);
    if (!run.loss.empty())
        add("--loss", run.loss);
    if (hasLossScale)
        add("--loss-scale", run.lossScale);
    for (const std::string& pattern : gradientPatterns)
        add("--wrt", pattern);
    if (run.memoryBudget)
        add("--memory", *run.memoryBudget);
    if (hasMaxTrips)
        add("--max-trips", run.maxTrips);
    return arguments;
}

RunOptions ModelOptions::runOptionsFor(const Graph& graph) const
{
    RunOptions options = run;
    if (gradientPatterns.empty())
        return options;
    std::vector<std::string> names = differentiableInputs(graph);
    for (const std::string& pattern : gradientPatterns) {
        if (std::ranges::none_of(names, [&](const std::string& name) { return matchesGlob(name, pattern); }))
            fail("--wrt '{}' matches no float input or parameter; there are: {}", pattern, firstFew(names));
    }
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::none_of(gradientPatterns,
                                    [&](const std::string& pattern) { return matchesGlob(name, pattern); });
    });
    options.withRespectTo = std::move(names);
    return options;
}

void ModelOptions::applyTo(Project& project) const
{
    RunOptions& options = project.options;
    if (hasDevice)
        project.device = RunTarget::parse(device).over(RunTarget::parseSaved(project.device)).name();
    if (hasLossScale)
        options.lossScale = run.lossScale;
    if (hasSeed)
        options.seed = run.seed;
    if (hasMaxTrips)
        options.maxTrips = run.maxTrips;
    if (!run.loss.empty())
        options.loss = run.loss;
    bringLossOutOfLoops(project);
    if (run.memoryBudget)
        options.memoryBudget = run.memoryBudget;
    if (!gradientPatterns.empty())
        options.withRespectTo = runOptionsFor(*project.graph).withRespectTo;
}

Project ModelOptions::open() const
{
    Project project = rollsLoops ? openWithLoopsRolled(model, method) : openProject(model, method);
    applyTo(project);
    return project;
}

InputRequest ModelOptions::inputsFor(const Project& project) const
{
    InputRequest request = inputs;
    request.seed = project.options.seed;
    return request;
}

} // namespace backstep
