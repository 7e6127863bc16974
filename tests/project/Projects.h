#pragma once

#include "core/ir/Text.h"
#include "core/project/editing/Edits.h"
#include "core/project/file/ProjectFile.h"
#include "tests/support/Suite.h"

namespace backstep::test {

/// With its inputs.npz. `model` is from tests/data/cases: "faults/detached_gain/model.onnx".
Project caseProject(const QString& model);
/// The ONNX models of these folders of tests/data/cases, as the column "model".
void addCaseRows(const QStringList& groups, const QString& pattern = "*.onnx");

/// The outputs, and then the gradients by name if the loss has them, with exact kernels on the CPU.
NamedTensors resultsOf(const Project& project);
/// Empty if `actual` has every one of `expected`, by name, within a relative `tolerance`.
QString differenceOf(const NamedTensors& actual, const NamedTensors& expected, double tolerance = 0);

/// Finds the parts of a graph by name.
struct Names {
    const Graph& graph;

    NodeId node(std::string_view name) const;
    ValueId value(std::string_view name) const;
    BlockId block(std::string_view frame, int index) const;
    InputPort port(std::string_view nodeName, int position) const { return {node(nodeName), position}; }
    /// An output of a block, or with no frame, of the model.
    InputPort exit(int position, std::string_view frame = {}, int index = 0) const;
};

} // namespace backstep::test
