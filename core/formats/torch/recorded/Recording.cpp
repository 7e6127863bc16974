#include "core/formats/torch/recorded/Recording.h"

#include "core/base/Error.h"
#include "core/formats/recording/Fields.h"

namespace backstep::recorded {

void collectTensors(const Argument& argument, std::vector<const Argument*>& tensors)
{
    if (argument.kind == Argument::Kind::Tensor)
        tensors.push_back(&argument);
    for (const Argument& item : argument.items)
        collectTensors(item, tensors);
}

std::vector<const Argument*> Call::tensorOperands() const
{
    std::vector<const Argument*> tensors;
    for (const Argument& argument : arguments)
        collectTensors(argument, tensors);
    for (const auto& [keyword, argument] : keywords)
        collectTensors(argument, tensors);
    return tensors;
}

Recording readRecording(Header header, std::string_view events)
{
    Recording recording{std::move(header)};
    forEachEvent(events, [&](const Json& event) { recording.events.push_back(readEvent(event, recording)); });
    if (recording.exception && recording.exception->event >= countOf(recording.events))
        fail("the recording's header: there is no event {}", recording.exception->event);
    return recording;
}

} // namespace backstep::recorded
