#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// Any operator or builtin. Those that concern the evaluation itself, dicts or optionals are answered here, and the
/// rest go to the ATen table.
Symbol applyOperator(Context& context, aten::Invocation call);

} // namespace backstep::script
