#include "core/formats/torch/recorded/Context.h"

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::recorded {
namespace {

double toleranceFor(const Recording& recording)
{
    const auto isInHalf = [](const Window& window) { return isHalf(window.layout.dtype); };
    if (std::ranges::any_of(recording.windows, isInHalf))
        return 5e-2;
    // A GPU multiplies float32 with 10 bits of mantissa where TF32 is on, as it is for convolutions by default.
    return recording.usedAccelerator ? 1e-2 : 1e-3;
}

} // namespace

Context::Context(const Recording& source)
    : recording(source), places(source), values(source), tolerance(toleranceFor(source))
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
    const Tensor& tensor = recording.tensorOf(contents);
    const aten::Symbol stored = aten::Symbol::ofTensor(builder.constant(tensor), tensor.dtype());
    return aten::Emitter(builder).cast(stored, recording.layoutOf(contents.value).dtype).value;
}

void Context::claimNewNodes()
{
    eventsOfNodes.resize(graph->nodeIdLimit(), event);
}

} // namespace backstep::recorded
