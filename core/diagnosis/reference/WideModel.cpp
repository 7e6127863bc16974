#include "core/diagnosis/reference/WideModel.h"

#include "core/ops/MixedPrecision.h"
#include "core/ops/Retype.h"

namespace backstep {
namespace {

constexpr std::int64_t fewestElementsLeftNarrow = 4096;

/// The nodes between a weight and the arithmetic that reads it.
struct WeightReaders {
    /// They only rearrange, select or cast it, and so stay narrow too.
    std::vector<Node*> views;
    std::vector<Node*> converters;
};

bool onlyRearranges(const Use& use)
{
    const Operator& definition = definitionOf(*use.user);
    if (use.user->op() == "cast")
        return isFloat(givenDType(*use.user, "to").value_or(DType::Bool));
    const bool movesElements = definition.kind == OperatorKind::View || use.user->op() == "gather";
    return movesElements && use.position == 0 && definition.inputs.front().arity == Port::Arity::Required &&
           use.user->op() != "cast_like";
}

/// False if a reader cannot convert it, or would do so on every trip of a loop.
bool findWeightReaders(const Value& weight, WeightReaders& readers)
{
    return std::ranges::all_of(weight.uses(), [&](const Use& use) {
        const Operator& definition = definitionOf(*use.user);
        if (!definition.compute || !enclosingLoops(*use.user->block()).empty())
            return false;
        if (!onlyRearranges(use)) {
            readers.converters.push_back(use.user);
            return true;
        }
        readers.views.push_back(use.user);
        return std::ranges::all_of(use.user->outputs(),
                                   [&](const Value* output) { return findWeightReaders(*output, readers); });
    });
}

void convertWhereRead(const WeightReaders& readers)
{
    for (Node* view : readers.views)
        retypeFloats(*view, DType::Float32);
    for (Node* converter : readers.converters)
        converter->setAttribute(autocastAttribute, std::string(dtypeName(DType::Float64)));
}

} // namespace

Project widenedTo(const Project& project, DType dtype)
{
    Project wide = project;
    std::unique_ptr<Graph> graph = project.graph->clone();
    for (Node* node : graph->root()->nodes())
        retypeFloats(*node, dtype);
    std::map<std::string_view, Tensor*> given;
    for (NamedTensor& input : wide.inputs)
        given[input.name] = &input.tensor;
    for (Value* input : graph->root()->inputs()) {
        Tensor* own = given[input->name()];
        const Tensor* tensor = own || !input->stored() ? own : &input->stored()->tensor;
        WeightReaders readers;
        const bool staysNarrow = dtype == DType::Float64 && tensor && heldAs(tensor->dtype()) == DType::Float32 &&
                                 tensor->count() >= fewestElementsLeftNarrow && findWeightReaders(*input, readers);
        if (staysNarrow)
            convertWhereRead(readers);
        if (own)
            *own = retypedFloats(*own, staysNarrow ? DType::Float32 : dtype);
        retypeFloats(*input, staysNarrow ? DType::Float32 : dtype);
    }
    wide.graph = std::move(graph);
    return wide;
}

} // namespace backstep
