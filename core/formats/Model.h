#pragma once

#include "core/ir/Graph.h"

#include <set>

namespace backstep {

struct Model {
    std::unique_ptr<Graph> graph;
    /// The inputs whose stored tensors are the examples that it was exported with, and no true defaults.
    std::set<ValueId> exampleInputs;
    /// Whether it comes from an exporter that writes a Python loop out trip by trip.
    bool mayBeUnrolled = false;
};

/// Reads a file of any supported format, recognised by its content, or "example:NAME". Errors name the file, and so do
/// the notices that its importer sends (core/base/Notices.h). `method` picks a signature of a SavedModel or a method
/// of a TorchScript module, in place of the default one.
Model readModel(const std::string& pathOrExample, const std::string& method = {});
/// Fails unless `method` is empty, for a file that has none to pick from.
void refuseMethod(const std::string& method);
/// Its graph alone.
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
