#include "core/debug/variables/Contents.h"
#include "core/prompt/Commands.h"

#include <nlohmann/json.hpp>

namespace backstep::language {
namespace {

void listVariables(Invocation& call, const std::vector<VariableBinding>& bindings)
{
    const StackFrame* listed = nullptr;
    for (const VariableBinding& binding : bindings) {
        const StackFrame& frame = *binding.variable->frame;
        if (!listed || !isSameCall(*listed, frame))
            call.text().add(fmt::format("{} ({})\n", frame.function, frame.file), TextStyle::Muted);
        listed = &frame;
        for (const Pass pass : {Pass::Forward, Pass::Backward})
            showBriefly(call, "values", {.name = binding.variable->name, .pass = pass},
                        [&] { return contentsHere(call.session, binding, pass); });
    }
}

void listLocals(Invocation& call)
{
    call.json["values"] = Json::array();
    if (const std::vector<VariableBinding> bindings = bindingsHere(call.session); !bindings.empty()) {
        listVariables(call, bindings);
        return;
    }
    const Place place = call.session.place();
    std::vector<Value*> values = place.block->inputs();
    for (const Node* node : place.block->nodes()) {
        if (node->op() != op::Constant)
            values.insert(values.end(), node->outputs().begin(), node->outputs().end());
    }
    for (const Value* value : values) {
        showBriefly(call, "values", *value, Pass::Forward);
        showBriefly(call, "values", *value, Pass::Backward);
    }
    if (call.json["values"].empty())
        call.text().add("This block has no values yet.\n");
}

void listLoops(Invocation& call)
{
    Snapshot snapshot = call.session.snapshot(false);
    Json list = Json::array();
    forEachNode(*call.graph().root(), [&](const Node& node) {
        if (node.op() != op::While)
            return;
        const LoopStatus status = snapshot.loops[node.id()];
        Json json;
        json["name"] = node.name();
        json["trip"] = status.trip ? Json(*status.trip) : Json();
        json["trip_count"] = status.tripCount ? Json(*status.tripCount) : Json();
        json["carried"] = Json::array();

        call.text().add(quoteName(node.name()), TextStyle::Name);
        if (status.trip)
            call.text().add(fmt::format(", on trip {}", *status.trip));
        if (status.tripCount)
            call.text().add(fmt::format(", makes {} trips", *status.tripCount));
        call.text().add(", carries");
        for (const Value* value : node.blocks().back()->inputs()) {
            call.text().add(" ").add(quoteName(value->name()), TextStyle::Name);
            json["carried"].push_back(value->name());
        }
        call.text().add("\n");
        list.push_back(std::move(json));
    });
    if (list.empty())
        call.text().add("The graph has no loops.\n");
    call.json["loops"] = std::move(list);
}

void showMemory(Invocation& call)
{
    const Snapshot snapshot = call.session.snapshot(false);
    const auto mebibytes = [](std::size_t bytes) { return static_cast<double>(bytes) / (1024 * 1024); };
    call.text().add(fmt::format("History holds {:.1f} of {:.1f} MiB on {}.\n", mebibytes(snapshot.historyBytes),
                                mebibytes(snapshot.historyBudget), call.session.device().name()));
    call.json["history_bytes"] = snapshot.historyBytes;
    call.json["budget_bytes"] = snapshot.historyBudget;
}

} // namespace

std::span<const InfoTopic> infoTopics()
{
    static const std::vector<InfoTopic> topics{
        {"breakpoints", listBreakpoints}, {"watches", listWatches}, {"whatifs", listWhatIfs},
        {"locals", listLocals},           {"loops", listLoops},     {"memory", showMemory}};
    return topics;
}

void info(Invocation& call)
{
    const std::string_view word = call.arguments.takeRest();
    std::string known;
    for (const InfoTopic& topic : infoTopics()) {
        if (!word.empty() && topic.name.starts_with(word)) {
            topic.show(call);
            return;
        }
        known += fmt::format("{}{}", known.empty() ? "" : ", ", topic.name);
    }
    fail("info takes one of: {}", known);
}

} // namespace backstep::language
