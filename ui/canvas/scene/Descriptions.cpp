#include "ui/canvas/scene/Descriptions.h"

#include "core/ir/Ports.h"
#include "ui/theme/Format.h"

namespace backstep::canvas {
namespace {

constexpr int MostListed = 8;
constexpr int LongestLine = 140;

QString summaryText(const Summary& summary)
{
    QString text = "norm " + formatNorm(summary);
    if (summary.min <= summary.max)
        text += ", from " + formatNumber(summary.min) + " to " + formatNumber(summary.max);
    if (summary.nanCount > 0)
        text += ", " + formatCount(summary.nanCount) + " NaN";
    if (summary.infCount > 0)
        text += ", " + formatCount(summary.infCount) + " Inf";
    return text;
}

QStringList valueLines(const Marks& marks, const Value& value)
{
    const ValueStatus* status = marks.statusOf(value);
    QStringList lines{literalText(value.name()) + "   " +
                      (status ? literalText(status->type.toString()) : marks.subject->typeText(value))};
    if (status && status->length)
        lines += "    " + formatCount(*status->length, "item");
    if (status && status->scalar)
        lines += "    value " + formatNumber(*status->scalar, 7);
    else if (status && status->summary)
        lines += "    " + summaryText(*status->summary);
    if (status && status->gradient)
        lines += "    gradient " + summaryText(*status->gradient);
    return lines;
}

QStringList nodeLines(const Marks& marks, const Node& node)
{
    QStringList operands;
    for (const Value* input : node.inputs()) {
        if (operands.size() == MostListed) {
            operands += "…";
            break;
        }
        operands += input->isNone() || input->isParameter() ? literalText(input->name())
                                                            : marks.subject->expressions().text(*input);
    }
    QStringList lines{literalText(node.name()), literalText(node.op()) + u'(' + operands.join(", ") + u')'};
    for (const auto& [name, attribute] : node.attributes()) {
        if (!std::holds_alternative<Tensor>(attribute))
            lines += "    " + literalText(name) + " = " + literalText(formatAttribute(attribute));
    }
    QStringList origin{literalText(node.provenance().sourceOp), literalText(node.provenance().modulePath),
                       literalText(node.provenance().location())};
    origin.removeAll(QString());
    lines += origin.join(" · ");
    // Parameters have no wire to point at.
    for (const Value* input : node.inputs()) {
        if (marks.subject->folding.role(*input) == Role::Weight && lines.size() < 3 * MostListed)
            lines += valueLines(marks, *input);
    }
    return lines;
}

QStringList boxLines(const DiagramScene& scene, const Box& box)
{
    const Marks& marks = scene.marks();
    QStringList lines;
    if (box.node)
        lines = nodeLines(marks, *box.node) + box.condition;
    else if (box.isGroup())
        lines << box.title << box.detail;
    for (int position = 0; position < std::min<std::ptrdiff_t>(std::ssize(box.results), MostListed); ++position)
        lines += valueLines(marks, *box.results[position]);
    if (box.isPort())
        lines += box.detail;
    const int index = indexOf(scene.diagram(), box);
    if (const auto kernel = marks.kernels.find(index); kernel != marks.kernels.end())
        lines += kernel->second.second;
    const auto finding = marks.findings.find(index);
    return lines << box.problem << (finding == marks.findings.end() ? QString() : finding->second);
}

} // namespace

QString describe(const DiagramScene& scene, const Connector& connector)
{
    const Subject& subject = scene.subject();
    if (connector.isAdder()) {
        if (ownerOp(*connector.block) == op::While)
            return "New carried value";
        return connector.kind == Connector::Kind::AddsInput ? "New input" : "New output";
    }
    if (!connector.isInput())
        return (subject.names.value(*connector.value) + "  " + subject.typeText(*connector.value)).trimmed();
    const Box& box = scene.diagram().boxes[connector.box];
    QString name = box.isPort() ? box.title : operandName(*connector.use.user, connector.use.position);
    if (box.isPort() && box.kind == Box::Kind::Carried && scene.diagram().boxes[box.parent].node->op() == op::While &&
        !isPredicate(*connector.use.user->block()))
        name = (box.pin == Pin::Left ? "first " : "next ") + name;
    if (connector.kind == Connector::Kind::Spare)
        return name + " (optional)";
    const Value& operand = *connector.use.user->input(connector.use.position);
    return operand.isMissing() ? name : name + " = " + subject.expressions().text(operand);
}

QString describe(const DiagramScene& scene, const Hit& hit)
{
    QStringList lines;
    if (hit.box)
        lines = boxLines(scene, *hit.box);
    else if (hit.wire)
        lines = valueLines(scene.marks(), *hit.wire->value);
    lines.removeAll(QString());
    for (QString& line : lines) {
        if (line.size() > LongestLine)
            line = line.left(LongestLine) + u'…';
    }
    return lines.join(u'\n');
}

} // namespace backstep::canvas
