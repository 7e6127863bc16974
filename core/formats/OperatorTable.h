#pragma once

#include <string>

namespace backstep {

/// The Markdown of docs/operators.md: every operator, and what each format has for it, from the importers' own tables.
std::string operatorTable();

/// The text of app/python/backstep/pytorch/known_operators.txt: the ATen operators that Backstep computes, one on each
/// line. A recording stores no results for them.
std::string knownAtenOperators();

} // namespace backstep
