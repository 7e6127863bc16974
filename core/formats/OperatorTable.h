#pragma once

#include <string>

namespace backstep {

/// The Markdown of docs/operators.md: every operator, and what each format has for it, from the importers' own tables.
std::string operatorTable();

} // namespace backstep
