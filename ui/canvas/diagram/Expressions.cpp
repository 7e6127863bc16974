#include "ui/canvas/diagram/Expressions.h"

#include "core/tensor/Digits.h"
#include "ui/canvas/diagram/Operators.h"
#include "ui/theme/Format.h"

#include <algorithm>
#include <limits>

namespace backstep::canvas {
namespace {

/// In nodes.
constexpr int LongestExpression = 32;
constexpr int NegationBinding = 3;

struct Infix {
    const char* symbol;
    int binding;
    bool commutes = false;
};

const Infix* infixOf(const Node& node)
{
    static const std::map<std::string_view, Infix> table{
        {"or", {"or", 1, true}},     {"xor", {"xor", 1, true}},
        {"and", {"and", 2, true}},   {"less", {"<", 4}},
        {"less_or_equal", {"≤", 4}}, {"equal", {"=", 4}},
        {"greater", {">", 4}},       {"greater_or_equal", {"≥", 4}},
        {"add", {"+", 5, true}},     {"sub", {"−", 5}},
        {"mul", {"×", 6, true}},     {"div", {"/", 6}},
        {"mod", {"%", 6}},           {"pow", {"^", 8}},
    };
    const auto found = table.find(node.op());
    return found == table.end() || node.inputs().size() != 2 ? nullptr : &found->second;
}

QString elementText(double element, DType dtype)
{
    if (dtype == DType::Bool)
        return element != 0 ? "true" : "false";
    if (!isInteger(dtype))
        return formatNumber(isHalf(dtype) ? shortestDecimal(element, dtype) : element, 4);
    // How exporters write "no limit".
    if (std::abs(element) >= 9e18 && !isUnsigned(dtype))
        return element > 0 ? "∞" : "−∞";
    return QString::number(element, 'f', 0).replace(u'-', u'−');
}

QString filledText(double element, DType dtype)
{
    if (dtype != DType::Bool && (element == 0 || element == 1))
        return element == 0 ? "zeros" : "ones";
    return "all " + elementText(element, dtype);
}

QString tensorText(const Tensor& tensor)
{
    constexpr int largestRead = 4096;
    if (isComplex(tensor.dtype()))
        return tensor.count() == 1 ? u'(' + formatSingle(tensor) + u')'
                                   : literalText(formatType(tensor.dtype(), tensor.sizes()));
    const std::vector<double> elements = tensor.count() <= largestRead ? tensor.toDoubles() : std::vector<double>();
    const bool isUniform = !elements.empty() && std::ranges::count(elements, elements[0]) == std::ssize(elements);
    if (elements.size() == 1)
        return elementText(elements[0], tensor.dtype());
    if (!elements.empty() && elements.size() <= 4 && tensor.rank() == 1 && !(isUniform && isFloat(tensor.dtype()))) {
        QStringList parts;
        for (const double element : elements)
            parts += elementText(element, tensor.dtype());
        return u'[' + parts.join(", ") + u']';
    }
    if (isUniform)
        return filledText(elements[0], tensor.dtype());
    return literalText(formatType(tensor.dtype(), tensor.sizes()));
}

QString fillText(const Node& node)
{
    const auto fill = node.attributes().find("value");
    const auto* tensor = fill == node.attributes().end() ? nullptr : std::get_if<Tensor>(&fill->second);
    if (tensor && isComplex(tensor->dtype()))
        return tensor->count() == 1 && tensor->magnitudesIfComplex().item() == 0 ? "zeros"
                                                                                 : "all " + tensorText(*tensor);
    return tensor && tensor->count() == 1 ? filledText(tensor->item(), tensor->dtype()) : "zeros";
}

bool holds(const Value& value, double number)
{
    return value.literal() && value.literal()->count() == 1 && !isComplex(value.literal()->dtype()) &&
           value.literal()->item() == number;
}

/// "query.bias" for encoder.layer.0.attention.self.query.bias. The groups around the node say the rest.
QString shortKeyPath(const QString& path)
{
    constexpr int longestModule = 12;
    if (path.lastIndexOf(u'.') <= longestModule)
        return path;
    bool isNumber = false;
    path.section(u'.', -2, -2).toInt(&isNumber);
    return path.section(u'.', isNumber ? -3 : -2);
}

/// "step.*" for step.weight and step.bias.
QString joinOperands(const QStringList& parts)
{
    const QString module = parts.value(0).section(u'.', 0, -2) + u'.';
    const auto inModule = [&](const QString& part) { return part.startsWith(module); };
    const bool shared = parts.size() > 1 && module[0].isLetter() && std::ranges::all_of(parts, inModule);
    return shared ? module + u'*' : parts.join(", ").replace("], param[", "], [");
}

} // namespace

QString Expressions::text(const Value& value) const
{
    int budget = LongestExpression;
    return term(value, budget).text;
}

bool Expressions::isInline(const Value& value) const
{
    return !value.isNone() && m_folding.role(value) != Role::Shown;
}

Expressions::Term Expressions::term(const Value& value, int& budget) const
{
    const Value& original = m_folding.original(value);
    if (const Tensor* literal = fixedTensor(original))
        return {tensorText(*literal)};
    if (const auto numbers = m_folding.integers(original); numbers && numbers->size() == 1 && isInline(original))
        return {elementText(static_cast<double>((*numbers)[0]), DType::Int64)};
    if (const auto& stored = original.stored(); stored && stored->isParameter && tidyName(original.name()).isEmpty())
        return {"param" + literalText(formatType(DType::Float32, stored->tensor.sizes())).mid(3)};
    if (original.isParameter())
        return {shortKeyPath(m_names.value(original))};
    if (original.isMissing())
        return {"?"};
    if (!isInline(original) || original.isBlockInput() || original.node()->op() == op::While)
        return {m_names.value(original)};
    return --budget < 0 ? Term{"…"} : application(*original.node(), budget);
}

Expressions::Term Expressions::application(const Node& node, int& budget) const
{
    const std::string& name = node.op();
    if (name == "constant_of_shape")
        return {fillText(node)};
    if (name == "eye_like")
        return {"eye"};
    if (name == "list" || (name == "concat" && m_folding.role(*node.output()) != Role::Weight))
        return {u'[' + arguments(node, budget) + u']'};
    if (node.inputs().empty())
        return {shortOperatorName(node)};
    if (name == op::If)
        return choice(node, budget);
    if (name == "not")
        return negation(*node.input(0), budget);
    if (name == "neg")
        return {u'−' + term(*node.input(0), budget).bound(7), 7};
    if (name == "shape" && node.attributes().contains("start") &&
        integerAttribute(node, "end", 0) == integerAttribute(node, "start", 0) + 1)
        return {QStringLiteral("size(%1, %2)").arg(arguments(node, budget)).arg(integerAttribute(node, "start", 0))};
    if (kindOf(node) == OperatorKind::View && name != "trilu")
        return term(*node.input(0), budget);
    if (kindOf(node) == OperatorKind::Selection)
        return selection(node, budget);
    const Infix* infix = infixOf(node);
    if (!infix)
        return {shortOperatorName(node) + u'(' + arguments(node, budget) + u')'};

    const Value& second = m_folding.original(*node.input(1));
    Term left = term(*node.input(0), budget);
    const bool isNeutral = ((name == "mul" || name == "div" || name == "and") && holds(second, 1)) ||
                           ((name == "add" || name == "sub") && holds(second, 0));
    if (isNeutral)
        return left;
    const QString right = term(second, budget).bound(infix->binding + 1);
    const int leftBinding =
        kindOf(node) == OperatorKind::Test && !infix->commutes ? infix->binding + 1 : infix->binding;
    return {left.bound(leftBinding) + u' ' + infix->symbol + u' ' + right, infix->binding};
}

Expressions::Term Expressions::negation(const Value& value, int& budget) const
{
    const Value& original = m_folding.original(value);
    if (isInline(original) && original.node()->op() == "not" && !original.node()->inputs().empty())
        return term(*original.node()->input(0), budget);
    return {"not " + term(original, budget).bound(7), NegationBinding};
}

/// An exporter writes `break` as an `if` that gives false or true.
Expressions::Term Expressions::choice(const Node& node, int& budget) const
{
    const Term whenTrue = term(*node.blocks()[0]->outputs()[0], budget);
    const Term whenFalse = term(*node.blocks()[1]->outputs()[0], budget);
    if (whenTrue.text == "false" && whenFalse.text == "true")
        return negation(*node.input(0), budget);
    Term test = term(*node.input(0), budget);
    if (whenTrue.text == "true" && whenFalse.text == "false")
        return test;
    if (whenFalse.text == "false")
        return {test.bound(2) + " and " + whenTrue.bound(2), 2};
    return {whenTrue.bound(1) + " if " + test.bound(1) + " else " + whenFalse.bound(1), 0};
}

Expressions::Term Expressions::selection(const Node& node, int& budget) const
{
    const Value& data = m_folding.original(*node.input(0));
    if (m_folding.role(data) == Role::Weight || (data.isParameter() && fixedTensor(data)))
        return term(data, budget);
    const Node* origin = data.node();
    if (node.op() == "gather" && node.inputs().size() == 2 && origin && origin->op() == "shape" &&
        integerAttribute(*origin, "start", 0) == 0)
        return {"size(" + arguments(*origin, budget) + ", " + term(*node.input(1), budget).text + u')'};
    const QString operand = term(data, budget).bound(9);
    return {operand + subscript(node, budget)};
}

QString Expressions::subscript(const Node& node, int& budget) const
{
    const auto part = [&](int position, const QString& usual) {
        const Value* input = optionalInput(node, position);
        if (input && !isInline(*input))
            return QStringLiteral("·");
        const QString written = input ? term(*input, budget).text : usual;
        return written == usual ? QString() : written;
    };
    std::int64_t axis = integerAttribute(node, "axis", 0);
    QString index = part(1, {});
    if (node.op() == "slice") {
        const Value* axes = optionalInput(node, 3);
        const std::optional<Dims> known = axes ? m_folding.integers(*axes) : Dims{0};
        if (!known || known->size() != 1)
            return "[…]";
        axis = (*known)[0];
        const QString step = part(4, "1");
        index = (index == "0" ? QString() : index) + u':' + part(2, step.startsWith(u'−') ? "−∞" : "∞") +
                (step.isEmpty() ? step : u':' + step);
    }
    constexpr std::int64_t mostAxes = 8;
    const auto skipped = static_cast<int>(std::clamp(axis, -mostAxes, mostAxes));
    if (skipped < 0)
        return "[…, " + index + QStringLiteral(", :").repeated(-skipped - 1) + u']';
    return u'[' + QStringLiteral(":, ").repeated(skipped) + index + u']';
}

QString Expressions::arguments(const Node& node, int& budget) const
{
    QStringList parts;
    for (const Value* input : node.inputs()) {
        if (!input->isNone())
            parts += term(*input, budget).text;
    }
    return parts.join(", ");
}

QString Expressions::operands(const Node& node) const
{
    int budget = LongestExpression;
    const auto written = [&](int position, int binding) { return term(*node.input(position), budget).bound(binding); };
    if ((kindOf(node) == OperatorKind::Selection || node.op() == "list_at") && node.inputs().size() > 1) {
        const QString data = isInline(*node.input(0)) ? written(0, 9) : QString();
        return isInline(*node.input(1)) || node.op() == "slice" || !data.isEmpty() ? data + subscript(node, budget)
                                                                                   : data;
    }
    if (const Infix* infix = infixOf(node)) {
        const QString symbol = infix->symbol;
        if (isInline(*node.input(0)) && isInline(*node.input(1)))
            return written(0, infix->binding) + u' ' + symbol + u' ' + written(1, infix->binding + 1);
        if (isInline(*node.input(1)))
            return symbol + u' ' + written(1, infix->binding + 1);
        if (isInline(*node.input(0)))
            return infix->commutes ? symbol + u' ' + written(0, infix->binding)
                                   : written(0, infix->binding) + u' ' + symbol + " ·";
    }
    // The type of the result says more than the sizes and axes that these are given.
    const bool onlyDataMatters = (kindOf(node) == OperatorKind::View && node.op() != "concat") ||
                                 kindOf(node) == OperatorKind::Reduction || node.op() == "list_concat" ||
                                 node.op() == "list_split";
    QStringList parts;
    for (int position = 0; position < std::ssize(node.inputs()) && (position == 0 || !onlyDataMatters); ++position) {
        if (isInline(*node.input(position)))
            parts += written(position, 0);
    }
    parts.removeDuplicates();
    return joinOperands(parts);
}

QStringList Expressions::condition(const Node& frame) const
{
    if (frame.op() == op::If)
        return {text(*frame.input(0))};
    QStringList lines{text(*frame.blocks()[0]->outputs()[0])};
    const Block& body = *frame.blocks()[1];
    for (int position = 0; position < std::ssize(body.outputs()); ++position) {
        if (m_folding.isVerdict(frame, position) && isInline(*body.outputs()[position]))
            lines += m_names.value(*body.inputs()[position]) + " ← " + text(*body.outputs()[position]);
    }
    // "cond", then "cond ← …", would say it twice.
    if (lines.size() == 2 && lines[1].startsWith(lines[0] + " ← "))
        lines.removeFirst();
    return lines;
}

} // namespace backstep::canvas
