#include "core/train/Criterion.h"

#include "core/base/Error.h"
#include "core/ops/MixedPrecision.h"
#include "core/project/FloatMode.h"

namespace backstep {

Project withCriterion(Project project, const TrainingOptions& options)
{
    using Criterion = TrainingOptions::Criterion;
    if (options.criterion == Criterion::None)
        return project;
    const std::shared_ptr<Graph> graph = project.graph->clone();
    Block& root = *graph->root();
    const std::string& name = project.options.loss;
    Value* output = !name.empty() ? graph->findValue(name) : root.outputs().empty() ? nullptr : root.outputs().front();
    if (!output || !output->node() || output->node()->block() != &root)
        fail("the model has no output{} for the criterion to score", name.empty() ? "" : " " + name);

    Value* target = graph->findValue(options.target);
    if (!target || target->node() != root.paramNode()) {
        // Data is often named after the output that it is meant for.
        if (target)
            target->setName(options.target + ".predicted");
        target = root.addInput();
        target->setImportedName(options.target);
    }
    const auto apply = [&](std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}) {
        Node* node = root.append(op, inputs, std::move(attributes));
        node->setName(fmt::format("criterion/{}", op));
        node->setProvenance({.modulePath = "criterion"});
        // Autocast computes PyTorch's losses in float32.
        if (floatModeOf(project).value_or(FloatMode()).isAutocast)
            node->setAttribute(autocastAttribute, std::string(dtypeName(DType::Float32)));
        return node->output();
    };
    Value* loss = nullptr;
    if (options.criterion == Criterion::CrossEntropy) {
        // As in PyTorch, a row with this label counts neither in the sum nor in the mean.
        constexpr std::int64_t ignoredLabel = -100;
        loss = apply("softmax_cross_entropy_loss", {output, target}, {{"ignore_index", ignoredLabel}});
    } else {
        // Broadcasting [N] against [N,1] would silently score every pair.
        Value* wanted = apply("reshape", {apply("cast_like", {target, output}), apply("shape", {output})});
        Value* error = apply("sub", {output, wanted});
        loss = apply("reduce_mean", {apply("mul", {error, error})}, {{"keepdims", std::int64_t{0}}});
    }
    loss->setName("loss");
    root.insertOutput(0, loss);
    project.graph = graph;
    project.options.loss = loss->name();
    return project;
}

} // namespace backstep
