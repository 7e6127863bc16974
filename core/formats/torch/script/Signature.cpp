#include "core/formats/torch/script/Signature.h"

#include "core/formats/arrays/pickle/Storage.h"
#include "core/ops/Operator.h"

namespace backstep::script {
namespace {

std::optional<std::pair<Symbol::Kind, DType>> numberOfType(const Expression& type)
{
    if (type.isName("bool"))
        return std::pair(Symbol::Kind::Bool, DType::Bool);
    if (type.isName("int"))
        return std::pair(Symbol::Kind::Int, DType::Int64);
    if (type.isName("float") || type.isName("number") || type.isName("Scalar"))
        return std::pair(Symbol::Kind::Float, DType::Float64);
    return std::nullopt;
}

/// Printed IR of a traced model says the dtype and the rank.
Type typeOfTensor(const Expression& type)
{
    Type tensor{.kind = Type::Kind::Tensor};
    if (const ArrayRef<Expression> facts = type.typeArguments();
        facts.size() == 2 && torch::dtypeOfScalarName(facts[0].text)) {
        tensor.dtype = torch::dtypeOfScalarName(facts[0].text);
        tensor.shape.emplace(std::clamp<std::int64_t>(facts[1].integer, 0, 64));
    }
    return tensor;
}

/// Empty unless it is a number or a list of numbers.
std::optional<Tensor> tensorOfDefault(const Symbol& fallback, DType dtype)
{
    const Symbols numbers = fallback.hasItems() ? fallback.items : Symbols{fallback};
    if (!std::ranges::all_of(numbers, &Symbol::isNumber))
        return std::nullopt;
    std::vector<double> reals;
    Dims integers;
    for (const Symbol& number : numbers) {
        reals.push_back(number.asReal());
        integers.push_back(number.integer);
    }
    const Dims sizes = fallback.hasItems() ? Dims{countOf(numbers)} : Dims{};
    return isFloat(dtype) ? Tensor::fromDoubles(dtype, sizes, reals) : Tensor::fromInts(dtype, sizes, integers);
}

} // namespace

Value* Signature::addInput(const std::string& name, Type type, const std::optional<Symbol>& fallback)
{
    m_context.heap.spend(m_context.graph.root()->inputs().size());
    Value* input = m_context.graph.root()->insertInput(m_inputCount++);
    input->setImportedName(name);
    if (fallback && type.dtype) {
        if (const std::optional<Tensor> tensor = tensorOfDefault(m_context.heap.resolve(*fallback), *type.dtype))
            input->setStored(Stored{*tensor});
    }
    input->setType(std::move(type));
    return input;
}

Symbol Signature::addArgument(const std::string& name, const Expression& type, const std::optional<Symbol>& fallback)
{
    Heap& heap = m_context.heap;
    const std::string& head = type.head();
    const ArrayRef<Expression> parts = type.typeArguments();
    if (const auto number = numberOfType(type))
        return Symbol::ofNumber(number->first, addInput(name, Type::tensor(number->second, {}), fallback));
    if (head == "Tensor" && fallback)
        return *fallback;
    if (head == "Tensor") {
        const Type known = typeOfTensor(type);
        const std::optional<int> rank = known.shape ? std::optional(countOf(*known.shape)) : std::nullopt;
        return heap.add({.content = Symbol::ofTensor(addInput(name, known, {}), known.dtype, rank), .name = name},
                        true);
    }
    if (head == "Optional" && parts.size() == 1) {
        const bool isGiven = fallback && !fallback->isNone();
        return isGiven ? addArgument(name, parts[0], fallback) : addOptional(name, parts[0]);
    }
    if (head == "List" && parts.size() == 1)
        return addList(name, parts[0], fallback);
    if (head == "Dict" && parts.size() == 2) {
        Symbol dict = heap.add({.role = Cell::Role::Dict, .content = Symbol::ofList({}), .name = name}, true);
        m_context.openDicts[dict.tag] = parts[1];
        return dict;
    }
    if (head == "NoneType")
        return {};
    return addTuple(name, type, fallback);
}

Symbol Signature::addTuple(const std::string& name, const Expression& type, const std::optional<Symbol>& fallback)
{
    constexpr int deepest = 16;
    const Class* named = type.kind == Expression::Kind::Global ? m_context.library.findClass(type.text) : nullptr;
    std::vector<Parameter> fields = named ? named->fields : std::vector<Parameter>();
    for (const Expression& part : type.typeArguments())
        fields.push_back({std::to_string(fields.size()), part});
    if ((named ? named->base != "NamedTuple" : type.head() != "Tuple") || m_depth > deepest) {
        return fallback.value_or(
            special(Special::Lost,
                    fmt::format("the argument '{}' is of type {}, which cannot be an input", name, type.head())));
    }
    Symbol tuple = Symbol::ofTuple({});
    tuple.text = named ? type.text : "";
    ++m_depth;
    for (const Parameter& field : fields) {
        const std::size_t index = tuple.items.size();
        const bool hasDefault = fallback && index < fallback->items.size();
        tuple.items.push_back(addArgument(name + '.' + field.name, field.type,
                                          hasDefault ? std::optional(fallback->items[index]) : std::nullopt));
    }
    --m_depth;
    return tuple;
}

Symbol Signature::addList(const std::string& name, const Expression& element, const std::optional<Symbol>& fallback)
{
    Heap& heap = m_context.heap;
    Symbol content;
    if (const auto number = numberOfType(element)) {
        const Type vector{.kind = Type::Kind::Tensor, .dtype = number->second, .shape = std::vector<Dim>(1)};
        content = Symbol::ofNumberList(addInput(name, vector, fallback), number->second);
    } else if (element.isName("Tensor")) {
        // A list cannot be given, so it comes stacked.
        Graph& graph = m_context.graph;
        Node* split =
            graph.create(op::ListSplit, {addInput(name, {.kind = Type::Kind::Tensor}, {})}, {{"keepdims", 0}});
        content = heap.add({.content = Symbol::ofTensorList(graph.root()->prependNode(split)->output())}, true);
    } else {
        return fallback.value_or(
            special(Special::Lost,
                    fmt::format("the argument '{}' is a list of {}, which cannot be an input", name, element.head())));
    }
    return heap.add({.role = Cell::Role::List, .content = content, .name = name}, true);
}

Symbol Signature::addOptional(const std::string& name, const Expression& payload)
{
    // An empty tensor, which is the default, stands for None.
    const int first = m_inputCount;
    Symbol value = addArgument(name, payload);
    if (first == m_inputCount)
        return {};
    Graph& graph = m_context.graph;
    for (Value* input : ArrayRef<Value*>(graph.root()->inputs()).slice(first, m_inputCount - first)) {
        input->setStored(Stored{Tensor::full(input->type().dtype.value_or(DType::Float32), {0}, 0)});
        input->setType({.kind = Type::Kind::Tensor, .dtype = input->type().dtype});
    }
    Node* zero = graph.create(op::Constant, {}, {{"value", Tensor::scalar<std::int64_t>(0)}});
    Node* count = graph.create("size", {graph.root()->inputs()[first]});
    Node* isGiven = graph.create("greater", {count->output(), zero->output()});
    for (Node* node : {isGiven, count, zero})
        graph.root()->prependNode(node);
    m_context.names.wish(isGiven->output(), name + ".given", Names::Strength::Derived, 0);
    return maybe(Symbol::ofNumber(Symbol::Kind::Bool, isGiven->output()), std::move(value));
}

Symbol Signature::addLateArgument(const std::string& name, const Expression& type)
{
    if (const auto known = m_late.find(name); known != m_late.end())
        return known->second;
    // Printed IR does not say which mode a module was in.
    if (type.isName("bool") && (name == "training" || name.ends_with(".training")))
        return Symbol::ofBool(false);
    if (!type.text.starts_with("__torch__.") || type.kind == Expression::Kind::Global)
        return m_late[name] = addArgument(name, type);
    const Cell module{.role = Cell::Role::Object, .content = Symbol::ofList({}), .name = name, .isModule = true};
    return m_late[name] = m_context.heap.add(module, true);
}

void Signature::addOutput(Value* value, const std::string& name)
{
    Block* root = m_context.graph.root();
    const bool isTaken = value->isBlockInput() || std::ranges::find(root->outputs(), value) != root->outputs().end();
    if (isTaken)
        value = root->append("identity", {value})->output();
    root->registerOutput(value);
    Names& names = m_context.names;
    if (!name.empty() || !names.isNamed(value))
        names.wish(value, name.empty() ? "output" : name,
                   name.empty() ? Names::Strength::Variable : Names::Strength::Key, 0);
}

void Signature::addResult(const Symbol& result, const std::string& name, int depth)
{
    constexpr int deepest = 16;
    Heap& heap = m_context.heap;
    if (depth > deepest)
        fail("its result is nested too deeply");
    const Symbol value = heap.resolve(result);
    if (is(value, Special::Maybe)) {
        addResult(value.items[1], name, depth + 1);
    } else if (heap.container(value, Cell::Role::Dict)) {
        for (const Symbol& entry : Symbols(heap.contentOf(value.tag).items))
            addResult(entry.items[1], name.empty() ? entry.items[0].text : name + '.' + entry.items[0].text, depth + 1);
    } else if (value.hasItems()) {
        const Symbols items =
            heap.container(result, Cell::Role::List) ? heap.contentOf(result.tag).items : heap.settle(result).items;
        const Class* type = m_context.library.findClass(value.text);
        for (std::size_t index = 0; index < items.size(); ++index)
            addResult(items[index], type && index < type->fields.size() ? type->fields[index].name : "", depth + 1);
    } else if (value.value || value.isNumber()) {
        addOutput(heap.builder().atRunTime(value).value, name);
    } else if (value.kind == Symbol::Kind::Other) {
        fail("its result is an object, which cannot be an output; return its tensors");
    }
}

} // namespace backstep::script
