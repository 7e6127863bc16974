#include "core/diagnosis/reference/WideModel.h"

#include "core/project/FloatMode.h"

namespace backstep {

Project widenedTo(const Project& project, DType dtype)
{
    Project wide = project;
    ConvertedModel converted = convertFloats(project.graph, project.inputs, FloatMode{dtype});
    wide.graph = std::move(converted.graph);
    wide.inputs = std::move(converted.inputs);
    return wide;
}

} // namespace backstep
