#include "core/debug/variables/Bindings.h"
#include "core/prompt/Commands.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep::language {
namespace {

using Samples = std::vector<Series::Sample>;

/// In the order of their trips.
Samples samplesOf(const Series& series)
{
    Samples samples;
    for (const Series::Bucket& bucket : series.buckets()) {
        for (const auto& sample : {bucket.lowest, bucket.highest, bucket.nonFinite}) {
            if (sample)
                samples.push_back(*sample);
        }
    }
    std::ranges::sort(samples, {}, &Series::Sample::ordinal);
    samples.erase(std::ranges::unique(samples, {}, &Series::Sample::ordinal).begin(), samples.end());
    return samples;
}

/// Evenly spread samples, with the extremes and the pass's first that is not finite.
std::set<std::size_t> rowsToShow(const Samples& samples, Pass pass)
{
    constexpr std::size_t evenRows = 20;
    std::set<std::size_t> rows;
    for (std::size_t row = 0; row < evenRows; ++row)
        rows.insert(row * (samples.size() - 1) / (evenRows - 1));
    std::vector<std::size_t> finite;
    std::vector<std::size_t> others;
    for (std::size_t row = 0; row < samples.size(); ++row)
        (std::isfinite(samples[row].norm) ? finite : others).push_back(row);
    if (!finite.empty()) {
        const auto [lowest, highest] =
            std::ranges::minmax(finite, {}, [&](std::size_t row) { return samples[row].norm; });
        rows.insert({lowest, highest});
    }
    if (!others.empty())
        rows.insert(pass == Pass::Forward ? others.front() : others.back());
    return rows;
}

/// A table with bars on a logarithmic scale.
StyledText chartOf(const Samples& samples, Pass pass)
{
    constexpr double longestBar = 40;
    const auto hasBar = [](double norm) { return std::isfinite(norm) && norm > 0; };
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const Series::Sample& sample : samples) {
        if (hasBar(sample.norm)) {
            low = std::min(low, std::log10(sample.norm));
            high = std::max(high, std::log10(sample.norm));
        }
    }
    StyledText text;
    text.add(fmt::format("{:>10}  norm\n", "trip"), TextStyle::Muted);
    for (const std::size_t row : rowsToShow(samples, pass)) {
        const double norm = samples[row].norm;
        text.add(fmt::format("{:>10}  ", fmt::format("{}", fmt::join(samples[row].trips.vec(), ","))));
        if (!hasBar(norm)) {
            text.add(formatNumber(norm, DType::Float64), norm == 0 ? TextStyle::Plain : TextStyle::Problem).add("\n");
            continue;
        }
        const auto length =
            static_cast<std::size_t>(1 + (longestBar - 1) * (std::log10(norm) - low) / std::max(high - low, 1.0));
        text.add(fmt::format("{:<13.6g}", norm));
        text.add(std::string(length, '#'), pass == Pass::Forward ? TextStyle::Forward : TextStyle::Backward).add("\n");
    }
    return text;
}

/// The variable that `watch` charts by `value`, if there is one, and else the value itself.
ValueReference watchedAs(const Value& value, const Graph& graph)
{
    const std::string stem = value.name().substr(0, value.name().rfind('.'));
    const auto [first, last] = graph.debugInfo().variables->equal_range(stem);
    if (std::any_of(first, last, [&](const auto& entry) { return mainValueOf(graph, entry.second) == &value; }))
        return {.name = stem, .isVariable = true};
    return {value.name(), &value, value.node()};
}

} // namespace

void watch(Invocation& call)
{
    const ValueReference typed = parseReference(call.arguments, call.graph());
    call.arguments.expectEnd();
    refuseTrips(typed, "a watch covers all of them");
    const ValueReference reference = typed.overAllTrips(call.session);
    const ValueId id = reference.requireValue().id();
    call.session.watch(id);
    call.text().add("Watching ").add(reference.toString(), TextStyle::Name).add(".\n");

    Samples samples;
    for (const Curves& curves : call.session.snapshot(false).curves) {
        if (curves.value == id)
            samples = samplesOf(reference.pass == Pass::Forward ? curves.norms : curves.gradientNorms);
    }
    if (!samples.empty())
        call.text().add(chartOf(samples, reference.pass));
    call.json["samples"] = Json::array();
    for (const Series::Sample& sample : samples)
        call.json["samples"].push_back({{"iterations", sample.trips.vec()}, {"norm", numberToJson(sample.norm)}});
}

void unwatch(Invocation& call)
{
    std::set<ValueId> chosen = call.session.watches();
    if (!call.arguments.atEnd()) {
        const ValueReference reference = parseReference(call.arguments, call.graph()).overAllTrips(call.session);
        call.arguments.expectEnd();
        if (!chosen.contains(reference.requireValue().id()))
            fail("{} is not being watched", reference.toString());
        chosen = {reference.requireValue().id()};
    }
    for (const ValueId id : chosen)
        call.session.unwatch(id);
}

void listWatches(Invocation& call)
{
    call.json["watches"] = Json::array();
    call.text().add(call.session.watches().empty() ? "No watches.\n" : "Watches:\n", TextStyle::Muted);
    for (const ValueId id : call.session.watches()) {
        const Value& value = *call.graph().value(id);
        const std::size_t shown = call.json["watches"].size();
        ValueReference reference = watchedAs(value, call.graph());
        for (const Pass pass : {Pass::Forward, Pass::Backward}) {
            reference.pass = pass;
            showBriefly(call, "watches", reference);
        }
        if (call.json["watches"].size() == shown)
            call.text()
                .add("  ")
                .add(quoteName(reference.name), TextStyle::Name)
                .add(" has no value here\n", TextStyle::Muted);
    }
}

} // namespace backstep::language
