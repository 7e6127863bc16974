#include "core/base/Error.h"
#include "core/debug/language/ValueReference.h"
#include "core/ir/Cloner.h"
#include "core/ops/Operator.h"
#include "core/project/Training.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

namespace backstep::edits {
namespace {

/// `given`, as the kind of thing that `example` is, where that changes no number.
Attribute conformed(const Attribute& given, const Attribute& example, const std::string& name)
{
    const auto* integer = std::get_if<std::int64_t>(&given);
    const auto* integers = std::get_if<Dims>(&given);
    const auto* real = std::get_if<double>(&given);
    if (given.index() == example.index())
        return given;
    if (integer && std::holds_alternative<double>(example))
        return static_cast<double>(*integer);
    if (integer && std::holds_alternative<Dims>(example))
        return Dims{*integer};
    if (integers && std::holds_alternative<std::vector<double>>(example))
        return std::vector<double>(integers->begin(), integers->end());
    if ((integer || real) && std::holds_alternative<Tensor>(example))
        return integer ? Tensor::scalar(*integer) : Tensor::full(DType::Float32, {}, *real);
    fail("'{}' takes something like {}, not {}", name, formatAttribute(example), formatAttribute(given));
}

void changeAttribute(Node& node, const std::string& name, const std::optional<Attribute>& value)
{
    if (name.empty())
        fail("an attribute needs a name");
    const AttributeSpec* spec = nullptr;
    if (const Operator* definition = findOperator(node.op())) {
        const auto found = std::ranges::find(definition->attributes, name, &AttributeSpec::name);
        if (found != definition->attributes.end())
            spec = &*found;
        else if (value)
            fail("{} has no attribute '{}'", node.op(), name);
    }
    if (value)
        node.setAttribute(name, spec ? conformed(*value, spec->value, name) : *value);
    else if (spec && spec->presence == AttributeSpec::Presence::Required)
        fail("{} needs the attribute '{}'", node.op(), name);
    else
        node.removeAttribute(name);
}

Value& requireModelInput(Draft& draft, ValueId id)
{
    Value& value = draft.value(id);
    if (value.node() != draft.graph().root()->paramNode())
        fail("'{}' is no input or parameter of the model", value.name());
    return value;
}

void changeTensor(Draft& draft, ValueId id, const Tensor& tensor)
{
    if (Node& node = *draft.value(id).node(); isConstant(node)) {
        node.setAttribute("value", tensor);
        return;
    }
    Value& input = requireModelInput(draft, id);
    Stored stored = input.stored().value_or(Stored());
    stored.tensor = tensor;
    input.setStored(stored);
    draft.project.exampleInputs.erase(id);
    const Type type = Type::tensor(tensor.dtype(), tensor.sizes());
    const auto fits = [](const Dim& declared, std::int64_t size) { return declared.size.value_or(size) == size; };
    const std::optional<std::vector<Dim>>& shape = input.type().shape;
    if (stored.isParameter || input.type().dtype != type.dtype || !shape ||
        !std::ranges::equal(*shape, tensor.sizes(), fits))
        input.setType(type);
    // It would hide the new tensor.
    std::erase_if(draft.project.inputs, [&](const NamedTensor& given) { return given.name == input.name(); });
}

void changeInputType(Value& input, const Type& type)
{
    input.setType(type);
    std::optional<Stored> stored = input.stored();
    if (!stored)
        return;
    try {
        stored->tensor = fitArray(stored->tensor, input.name(), type).tensor;
    } catch (const Error&) {
        if (stored->isParameter)
            throw;
        stored.reset();
    }
    input.setStored(stored);
}

void requireFreeName(const std::string& name, bool isTaken)
{
    if (name.empty())
        fail("a name cannot be empty");
    if (isTaken)
        fail("the name '{}' is taken", name);
    // Such names belong to hidden nodes, and to what is being built.
    if (name.starts_with('('))
        fail("a name cannot begin with a bracket");
}

/// Reads names as the debugger does, so that `h` is not found in `h.1`. `graph` still has the old name.
std::string withNameReplaced(std::string_view condition, const Graph& graph, const std::string& from,
                             const std::string& to)
{
    std::string result;
    for (std::string_view rest = condition; !rest.empty();) {
        const std::string quoted = '"' + from + '"';
        std::size_t length = rest.starts_with(quoted) ? quoted.size() : matchName(graph, rest);
        const std::string_view word = rest.substr(0, length);
        const bool isFunction = rest.substr(length).starts_with('(');
        if (length == 0)
            length = std::max<std::size_t>(1, std::ranges::find_if_not(rest, Scanner::isWordCharacter) - rest.begin());
        result += (word == from || word == quoted) && !isFunction ? quoteName(to) : std::string(rest.substr(0, length));
        rest.remove_prefix(length);
    }
    return result;
}

void renameInConditions(Draft& draft, const std::string& from, const std::string& to)
{
    for (Breakpoint& breakpoint : draft.project.marks.breakpoints)
        breakpoint.conditionText = withNameReplaced(breakpoint.conditionText, draft.graph(), from, to);
}

/// The optimiser's state of a parameter is named "PARAMETER.SLOT".
void renameInTraining(Project& project, const std::string& from, const std::string& to)
{
    if (!project.training)
        return;
    const auto training = std::make_shared<TrainingState>(*project.training);
    for (NamedTensor& slot : training->optimizerState) {
        if (slot.name.substr(0, slot.name.rfind('.')) == from)
            slot.name.replace(0, from.size(), to);
    }
    project.training = training;
}

void changeValueName(Draft& draft, Value& value, const std::string& name)
{
    const std::string old = value.name();
    requireFreeName(name, name != old && draft.graph().findValue(name));
    renameInConditions(draft, old, name);
    renameInTraining(draft.project, old, name);
    nameAsSpelt(value, name);
    const auto follow = [&](std::string& mention) { mention = mention == old ? name : mention; };
    for (NamedTensor& input : draft.project.inputs)
        follow(input.name);
    follow(draft.project.options.loss);
    if (auto& names = draft.project.options.withRespectTo)
        std::ranges::for_each(*names, follow);
}

} // namespace

Edit setAttribute(NodeId node, std::string name, std::optional<Attribute> value)
{
    std::string label = "Set " + name;
    return {std::move(label), [node, name = std::move(name), value = std::move(value)](Draft& draft) {
                changeAttribute(draft.node(node), name, value);
                return Created();
            }};
}

Edit setTensor(ValueId value, Tensor tensor)
{
    return {"Set a tensor", [value, tensor = std::move(tensor)](Draft& draft) {
                changeTensor(draft, value, tensor);
                return Created();
            }};
}

Edit renameNode(NodeId node, std::string name)
{
    std::string label = "Rename to " + name;
    return {std::move(label), [node, name = std::move(name)](Draft& draft) {
                Node& renamed = draft.node(node);
                requireFreeName(name, name != renamed.name() && draft.graph().findNode(name));
                // In a condition a value comes before a node of the same name.
                if (!draft.graph().findValue(renamed.name()) && renamed.outputs().size() == 1)
                    renameInConditions(draft, renamed.name(), renamed.output()->name());
                renamed.setName(name);
                return Created();
            }};
}

Edit renameValue(ValueId value, std::string name)
{
    std::string label = "Rename to " + name;
    return {std::move(label), [value, name = std::move(name)](Draft& draft) {
                changeValueName(draft, draft.value(value), name);
                return Created();
            }};
}

Edit setInputType(ValueId input, Type type)
{
    return {"Set a type", [input, type = std::move(type)](Draft& draft) {
                changeInputType(requireModelInput(draft, input), type);
                return Created();
            }};
}

Edit setFrozen(ValueId parameter, bool isFrozen)
{
    return {isFrozen ? "Freeze" : "Unfreeze", [=](Draft& draft) {
                Value& value = draft.value(parameter);
                const std::optional<Stored>& stored = value.stored();
                if (!stored || !stored->isParameter)
                    fail("'{}' is no parameter", value.name());
                value.setStored(Stored{stored->tensor, true, isFrozen});
                return Created();
            }};
}

Edit setInputs(NamedTensors inputs)
{
    return {"Set inputs", [inputs = std::move(inputs)](Draft& draft) {
                draft.project.inputs.clear();
                for (const auto& [name, tensor] : inputs) {
                    const Value* input = findModelInput(*draft.project.graph, name);
                    if (!input)
                        fail("the model has no input '{}'", name);
                    if (findTensor(draft.project.inputs, name))
                        fail("input '{}' is given twice", name);
                    draft.project.inputs.push_back({name, fitArray(tensor, name, input->type()).tensor});
                }
                return Created();
            }};
}

Edit setRunOptions(RunOptions options)
{
    return {"Change run settings", [options = std::move(options)](Draft& draft) {
                requireValidOptions(options, *draft.project.graph);
                draft.project.options = options;
                return Created();
            }};
}

} // namespace backstep::edits
