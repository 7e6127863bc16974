#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

// `with torch.autocast(...)`. The class in the archive only holds its arguments, and PyTorch's compiler adds the casts.
bool isAutocast(const Heap& heap, const Symbol& manager);
void runUnderAutocast(Context& context, const Symbol& manager, const std::function<void()>& body);
/// Answers `is_autocast_enabled` and the like, and gives nothing for any other operator.
std::optional<Symbol> applyAutocastQuery(const Context& context, const std::string& name, const Symbols& arguments);
/// Under autocast, only the run knows the dtype of a float result.
void forgetFloatTypes(const Context& context, Symbol& result);

} // namespace backstep::script
