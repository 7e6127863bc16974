#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// Loads a file of any supported format, recognised by its content, or "example:NAME". Errors name the file.
std::unique_ptr<Graph> loadModel(const std::string& pathOrExample);

inline constexpr std::string_view examplePrefix = "example:";

struct Example {
    /// Without the prefix.
    std::string name;
    /// What to look for in it.
    std::string description;
    /// As graph text.
    std::string_view text;
};

/// The built-in examples, sorted by name.
const std::vector<Example>& listExamples();

} // namespace backstep
