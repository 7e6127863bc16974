#include "core/formats/torch/recorded/Context.h"

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::recorded {

Context::Context(const Recording& source)
    : recording(source), places(source), values(source), tolerance(source.tolerance(source.usedAccelerator))
{
}

aten::Builder Context::builder(std::string sourceOp) const
{
    Provenance provenance = places.provenanceOf(site);
    provenance.sourceOp = std::move(sourceOp);
    return aten::Builder(block, std::move(provenance));
}

Value* Context::constantOf(const aten::Builder& builder, const Contents& contents) const
{
    const Tensor tensor = recording.tensorOf(contents);
    const aten::Symbol stored = aten::Symbol::ofTensor(builder.constant(tensor), tensor.dtype());
    return aten::Emitter(builder).cast(stored, recording.layoutOf(contents.value).dtype).value;
}

void Context::claimNewNodes()
{
    eventsOfNodes.resize(graph->nodeIdLimit(), event);
}

} // namespace backstep::recorded
