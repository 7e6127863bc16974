#include "core/formats/torch/script/Context.h"

namespace backstep::script {

void Context::moveTo(std::size_t offset)
{
    place = frame->origins ? frame->origins->at(offset) : Place();
    const Place& shown = place.isUsers() || frame->caller.line == 0 ? place : frame->caller;
    Provenance provenance{.modulePath = frame->modulePath, .file = shown.file, .line = shown.line};
    // What the compiler adds, as for `break`, counts as part of the line before.
    if (place.line == 0) {
        provenance.file = builder.provenance().file;
        provenance.line = builder.provenance().line;
    }
    builder = aten::Builder(builder.block(), std::move(provenance));
}

std::string Context::describeWrite(const std::string& operation) const
{
    const std::string location = builder.provenance().location();
    return fmt::format("`{}`{}{}", operation, location.empty() ? "" : " at ", location);
}

} // namespace backstep::script
