#include "core/formats/arrays/pickle/Storage.h"
#include "core/formats/torch/script/Dicts.h"
#include "core/formats/torch/script/Evaluator.h"
#include "core/formats/torch/script/Operators.h"

namespace backstep::script {
namespace {

/// "aten::add" for "torch.add", and "prim::dtype" for "ops.prim.dtype".
std::string operatorName(std::string_view global)
{
    if (global.starts_with("torch."))
        return "aten::" + std::string(global.substr(global.find('.') + 1));
    if (!global.starts_with("ops."))
        return std::string(global);
    global.remove_prefix(global.find('.') + 1);
    return fmt::format("{}::{}", global.substr(0, global.find('.')), global.substr(global.find('.') + 1));
}

/// The operator behind a Python builtin, or behind `annotate` of a tensor with that type.
std::string builtinOperator(const std::string& name)
{
    static const std::map<std::string_view, std::string> operators{
        {"int", "aten::Int"},         {"float", "aten::Float"}, {"bool", "aten::Bool"},
        {"complex", "aten::Complex"}, {"number", "aten::item"}, {"print", "prim::Print"}};
    const auto found = operators.find(name);
    return found == operators.end() ? "aten::" + name : found->second;
}

bool isCallOfToList(const Expression& expression)
{
    return expression.kind == Expression::Kind::Call && expression.operands[0].kind == Expression::Kind::Attribute &&
           expression.operands[0].text == "tolist";
}

/// How `prim::tolist` is told the type of the elements, which saved code has only as an annotation.
Symbol elementCodeOf(const Expression& type)
{
    constexpr std::string_view types[] = {"int", "float", "bool"};
    const auto* found = std::ranges::find(types, type.head());
    if (found == std::end(types))
        fail("tolist() is supported only for vectors");
    return Symbol::ofInt(found - std::begin(types));
}

Symbol printedTensor(Context& context, const Expression& type, const Expression& content)
{
    if (content.kind == Expression::Kind::String)
        return context.openInput("constant." + content.text.substr(1), type);
    // The tracer wraps the Python numbers of arithmetic in tensors without axes.
    const std::string name = type.typeArguments().empty() ? "" : type.typeArguments()[0].text;
    const DType dtype = torch::dtypeOfScalarName(name).value_or(DType::Float32);
    const Tensor scalar =
        (isFloat(dtype) ? Tensor::scalar(content.real) : Tensor::scalar(content.integer)).converted(dtype);
    return context.heap.adopt(Symbol::ofTensor(context.builder.constant(scalar), scalar.dtype(), 0));
}

bool isInstance(const Heap& heap, const Symbol& value, const Expression& type)
{
    using Kind = Symbol::Kind;
    static const std::map<std::string_view, Kind> simple{
        {"Tensor", Kind::Tensor}, {"int", Kind::Int},       {"float", Kind::Float}, {"bool", Kind::Bool},
        {"str", Kind::String},    {"NoneType", Kind::None}, {"None", Kind::None},   {"Device", Kind::String}};
    const std::string& head = type.head();
    const ArrayRef<Expression> arguments = type.kind == Expression::Kind::Tuple ? type.operands : type.typeArguments();
    if (is(value, Special::Lost))
        fail("{}", value.text);
    if (type.kind == Expression::Kind::Tuple || head == "Union" || head == "Optional") {
        return (head == "Optional" && value.isNone()) || std::ranges::any_of(arguments, [&](const Expression& option) {
                   return isInstance(heap, value, option);
               });
    }
    if (simple.contains(head))
        return value.kind == simple.at(head);
    if (head == "List" || head == "list") {
        if (!heap.container(value, Cell::Role::List) || arguments.empty())
            return heap.container(value, Cell::Role::List) != nullptr;
        const Symbol& content = heap.contentOf(value.tag);
        if (content.kind == Kind::NumberList)
            return arguments[0].isName(isFloat(*content.dtype) ? "float" : "int");
        if (content.kind == Kind::TensorList)
            return arguments[0].isName("Tensor");
        return content.items.empty() || isInstance(heap, content.items[0], arguments[0]);
    }
    if (head == "Tuple" || head == "tuple") {
        const auto fits = [&](const Symbol& item, const Expression& part) { return isInstance(heap, item, part); };
        return value.kind == Kind::Tuple && (arguments.empty() || std::ranges::equal(value.items, arguments, fits));
    }
    if (head == "Dict" || head == "dict")
        return heap.container(value, Cell::Role::Dict) != nullptr;
    if (type.kind != Expression::Kind::Global)
        fail("isinstance with the type {} is not supported", head);
    const Cell* object = heap.container(value, Cell::Role::Object);
    return head == (object ? object->className : value.text);
}

} // namespace

Symbols Evaluator::evaluateAll(ArrayRef<Expression> expressions)
{
    Symbols values;
    for (const Expression& expression : expressions)
        values.push_back(evaluate(expression));
    return values;
}

Symbol Evaluator::evaluate(const Expression& expression)
{
    using Kind = Expression::Kind;
    m_heap.spend();
    switch (expression.kind) {
    case Kind::Name: return evaluateName(expression.text);
    case Kind::Global: return evaluateGlobal(expression.text);
    case Kind::Int: return Symbol::ofInt(expression.integer);
    case Kind::Float: return Symbol::ofFloat(expression.real);
    case Kind::String: return Symbol::ofString(expression.text);
    case Kind::Attribute: return attributeOf(m_context, evaluate(expression.operands[0]), expression.text);
    case Kind::Call: return evaluateCall(expression);
    default: break;
    }
    Symbol parts = Symbol::ofTuple(evaluateAll(expression.operands));
    requireModestSize(parts);
    if (expression.kind == Kind::Tuple)
        return parts;
    if (expression.kind == Kind::List)
        return m_heap.addList(Symbol::ofList(parts.items));
    m_context.moveTo(expression.offset);
    if (expression.kind == Kind::Subscript)
        return applyOperator(m_context, {"aten::__getitem__", parts.items});
    Symbol dict = addDict(m_heap);
    for (std::size_t index = 0; index + 1 < parts.items.size(); index += 2)
        setEntry(m_context, dict.tag, parts.items[index], parts.items[index + 1]);
    return dict;
}

Symbol Evaluator::evaluateName(const std::string& name)
{
    if (const auto found = m_context.frame->variables.find(name); found != m_context.frame->variables.end()) {
        m_heap.spend(found->second.items.size());
        return found->second;
    }
    if (name == "True" || name == "False")
        return Symbol::ofBool(name == "True");
    if (name != "None")
        fail("'{}' is read before it is set", name);
    return {};
}

Symbol Evaluator::evaluateGlobal(const std::string& name)
{
    if (name.starts_with("CONSTANTS."))
        return m_context.openInput(name, {});
    // A member of an enumeration stands for its value.
    const Class* owner = m_context.library.findClass(name.substr(0, name.rfind('.')));
    const std::string member = name.substr(name.rfind('.') + 1);
    if (owner && owner->base == "Enum" && owner->constants.contains(member))
        return evaluateAlone(owner->constants.at(member));
    return special(Special::Definition, name);
}

Symbol Evaluator::evaluateCall(const Expression& call)
{
    if (std::optional<Symbol> result = evaluateTypedBuiltin(call))
        return std::move(*result);
    const Expression& callee = call.operands[0];
    const bool isMethod = callee.kind == Expression::Kind::Attribute;
    const bool isBuiltin = callee.kind == Expression::Kind::Name && !m_context.frame->variables.contains(callee.text);
    const bool isOperator = callee.kind == Expression::Kind::Global && !callee.text.starts_with("__torch__.");
    const Symbol target = isBuiltin || isOperator ? Symbol() : evaluate(isMethod ? callee.operands[0] : callee);
    Symbols arguments = evaluateAll(ArrayRef<Expression>(call.operands).slice(1));
    m_context.moveTo(call.offset);

    if (callee.isName("getattr") && arguments.size() >= 2)
        return attributeOf(m_context, arguments[0], arguments[1].text);
    if (callee.isName("fork"))
        fail("torch.jit.fork is not supported");
    if (isBuiltin || isOperator) {
        aten::Invocation invocation{isBuiltin ? builtinOperator(callee.text) : operatorName(callee.text)};
        const std::size_t positionalCount = arguments.size() - call.keywords.size();
        for (std::size_t index = 0; index < call.keywords.size(); ++index)
            invocation.keywords.emplace_back(call.keywords[index], arguments[positionalCount + index]);
        arguments.resize(positionalCount);
        invocation.positional = std::move(arguments);
        return applyOperator(m_context, std::move(invocation));
    }
    if (!call.keywords.empty())
        fail("the saved code calls a function with the keyword '{}'", call.keywords[0]);
    if (isMethod)
        return invokeMethod(target, callee.text, std::move(arguments));
    if (!is(target, Special::Definition))
        fail("{} cannot be called", describe(target));
    return invokeDefinition(target.text, std::move(arguments));
}

std::optional<Symbol> Evaluator::evaluateTypedBuiltin(const Expression& call)
{
    const std::vector<Expression>& parts = call.operands;
    const auto isCallOf = [&](std::string_view name, std::size_t count) {
        return parts[0].isName(name) && parts.size() == count + 1;
    };
    if (isCallOf("uninitialized", 1))
        return special(Special::Undefined);
    if (isCallOf("isinstance", 2)) {
        const Symbol value = m_heap.settle(evaluate(parts[1]));
        if (!is(value, Special::Maybe))
            return Symbol::ofBool(isInstance(m_heap, value, parts[2]));
        const bool ifPresent = isInstance(m_heap, value.items[1], parts[2]);
        if (ifPresent == isInstance(m_heap, {}, parts[2]))
            return Symbol::ofBool(ifPresent);
        return applyOperator(m_context, {ifPresent ? "aten::__isnot__" : "aten::__is__", {value, {}}});
    }
    if (isCallOf("unchecked_cast", 2)) {
        const Symbol value = evaluate(parts[2]);
        return is(value, Special::Maybe) && parts[1].head() != "Optional" ? value.items[1] : value;
    }
    if (isCallOf("annotate", 2) && isCallOfToList(parts[2]) && parts[1].typeArguments().size() == 1) {
        const Symbol tensor = evaluate(parts[2].operands[0].operands[0]);
        m_context.moveTo(call.offset);
        return applyOperator(m_context,
                             {"prim::tolist", {tensor, Symbol::ofInt(1), elementCodeOf(parts[1].typeArguments()[0])}});
    }
    if (isCallOf("annotate", 2)) {
        const Symbol value = evaluate(parts[2]);
        m_context.moveTo(call.offset);
        const bool isScalar = parts[1].isName("int") || parts[1].isName("float") || parts[1].isName("number");
        return value.isTensor() && isScalar ? applyOperator(m_context, {builtinOperator(parts[1].text), {value}})
                                            : value;
    }
    if (isCallOf("printed_tensor", 2))
        return printedTensor(m_context, parts[1], parts[2]);
    if (isCallOf("printed_attribute", 3)) {
        const Symbol object = evaluate(parts[2]);
        if (!m_heap.container(object, Cell::Role::Object))
            return attributeOf(m_context, object, parts[3].text);
        const std::string path = m_heap.at(object.tag).name;
        const std::optional<Symbol> assigned = findEntry(m_context, object.tag, Symbol::ofString(parts[3].text));
        return assigned ? *assigned : m_context.openInput(path + (path.empty() ? "" : ".") + parts[3].text, parts[1]);
    }
    return std::nullopt;
}

} // namespace backstep::script
