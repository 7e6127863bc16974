#include "app/commands/TrainingFlags.h"

#include "core/base/Error.h"

#include <charconv>

namespace backstep {
namespace {

double parseReal(std::string_view text)
{
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end())
        fail("'{}' is no number like 0.01 or 1e-3", text);
    return number;
}

} // namespace

void TrainingFlags::declare(Options options)
{
    const auto add = [&](const char* name, const char* placeholder, const char* help, auto member, auto parse) {
        options.each(name, placeholder, help, [this, member, parse](const std::string& text) {
            m_changes.emplace_back([member, value = parse(text)](TrainingOptions& target) { target.*member = value; });
        });
    };
    const auto addGlob = [&](const char* name, const char* help, std::vector<std::string> TrainingOptions::* member) {
        options.each(name, "GLOB", help, [this, member](const std::string& glob) {
            m_changes.emplace_back([member, glob](TrainingOptions& target) {
                std::erase(target.frozen, member == &TrainingOptions::unfrozen ? glob : std::string());
                if (std::ranges::count(target.*member, glob) == 0)
                    (target.*member).push_back(glob);
            });
        });
    };
    add("--batch-size", "N", "Rows in a step, over all replicas (default: the model's own, or 32)",
        &TrainingOptions::batchSize, [](std::string_view text) { return parseCount(text, 1); });
    options.flag("--no-shuffle", m_keepsOrder, "Take the rows in order");
    add("--optimizer", "NAME", "sgd, adam (the default) or adamw", &TrainingOptions::optimizer,
        TrainingOptions::optimizerNamed);
    add("--lr", "X", "The learning rate (default 0.001)", &TrainingOptions::rate, parseReal);
    add("--momentum", "X", "Of sgd (default 0)", &TrainingOptions::momentum, parseReal);
    add("--weight-decay", "X", "By default 0.01 for adamw, and else 0", &TrainingOptions::weightDecay, parseReal);
    add("--clip-norm", "X", "Scale all gradients together down to this norm", &TrainingOptions::clipNorm, parseReal);
    addGlob("--unfreeze", "Train these parameters, although they start frozen", &TrainingOptions::unfrozen);
    addGlob("--freeze", "Leave these parameters as they are", &TrainingOptions::frozen);
    add("--criterion", "NAME", "For a model without a loss: mse or cross-entropy", &TrainingOptions::criterion,
        TrainingOptions::criterionNamed);
    add("--target", "NAME", "The array of the data that the criterion compares the output with",
        &TrainingOptions::target, [](const std::string& name) { return name; });
}

TrainingOptions TrainingFlags::appliedTo(TrainingOptions options) const
{
    for (const auto& change : m_changes)
        change(options);
    options.shuffles = options.shuffles && !m_keepsOrder;
    return options;
}

} // namespace backstep
