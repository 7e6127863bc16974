#pragma once

#include "tests/project/Projects.h"

namespace backstep::test {

struct EditCase {
    const char* name;
    /// Graph text.
    std::string before;
    Edit (*make)(const Names&);
    /// Graph text, which is compared whatever its names and order; or a part of the refusal.
    std::string after;
};

/// What each kind of edit does to a small graph, and what it refuses.
const std::vector<EditCase>& editCases();

} // namespace backstep::test
