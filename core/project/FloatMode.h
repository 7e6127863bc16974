#pragma once

#include "core/ir/Graph.h"

namespace backstep {

struct Project;

/// The float type that a model is run in, where that is not its own.
struct FloatMode {
    DType dtype = DType::Float32;
    /// The weights and inputs keep their types, and each operator follows its `AutocastPolicy`.
    bool isAutocast = false;

    /// "float16", "autocast-bfloat16"
    std::string name() const;
    static ArrayRef<FloatMode> all();

    bool operator==(const FloatMode&) const = default;
};

/// What `--device` names: "cpu", "vulkan:1:float16", "cpu:autocast-bfloat16".
struct RunTarget {
    std::string device;
    std::optional<FloatMode> floats;
    /// The suffix ":own", which takes a project back to the model's own types.
    bool asksForOwnFloats = false;

    static RunTarget parse(std::string_view text);
    /// A project may name a device that we do not know, with any suffix.
    static RunTarget parseSaved(std::string_view text);
    std::string name() const;
    /// This target, with the float mode of `saved` if it says nothing about floats.
    RunTarget over(const RunTarget& saved) const;
};

/// The one that the project's device names.
std::optional<FloatMode> floatModeOf(const Project& project);

/// A model and its inputs in a float mode.
struct ConvertedModel {
    /// It has the same nodes and values, with the same ids and names, so a position means the same in both.
    std::shared_ptr<const Graph> graph;
    NamedTensors inputs;
    /// About constants that are lost, as an epsilon may be.
    std::vector<std::string> notices;
};

/// A half type means what `model.half()` means in PyTorch: weights and inputs are converted, and an upcast stays.
/// Float32 and float64 replace every float type. With no mode, nothing changes.
ConvertedModel convertFloats(std::shared_ptr<const Graph> graph, NamedTensors inputs, std::optional<FloatMode> mode);
/// The same in place. Gives the notices.
std::vector<std::string> convertFloats(Graph& graph, NamedTensors& inputs, FloatMode mode);
/// Of the nodes inside one frame, whose operands are already of the type `half`.
void convertFrameToHalf(Node& frame, NamedTensors inputs, DType half);
/// For training in a half type. The graph takes weights and inputs like `samples` as they are, and rounds them where
/// it reads them. So the weights serve as their own master copy.
ConvertedModel convertFloatsButInputs(const Graph& graph, NamedTensors samples, FloatMode mode);

} // namespace backstep
