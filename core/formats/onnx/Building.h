#pragma once

#include "core/formats/importing/Builder.h"

namespace backstep::onnx {

using importing::Builder;
using importing::Claim;
using importing::isList;
using importing::markAsList;
using importing::Names;
using importing::Values;

} // namespace backstep::onnx
