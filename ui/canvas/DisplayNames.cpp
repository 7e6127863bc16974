#include "ui/canvas/DisplayNames.h"

#include "core/ops/Operator.h"
#include "ui/canvas/diagram/Operators.h"

#include <QRegularExpression>

#include <algorithm>
#include <map>

namespace backstep {
namespace {

/// "reducesum" of "ReduceSum_3" and of "reduce_sum".
QString comparableStem(QString name)
{
    while (!name.isEmpty() && (name.back().isDigit() || name.back() == u'_'))
        name.chop(1);
    return name.remove(u'_').toLower();
}

bool repeatsOperator(const QString& name, const Node& node)
{
    const QString stem = comparableStem(name);
    return stem == comparableStem(literalText(node.op())) ||
           stem == comparableStem(literalText(node.provenance().sourceOp));
}

const Value& beforeIdentities(const Value& value)
{
    const Value* source = &value;
    while (source->node() && source->node()->op() == "identity" && !source->node()->inputs().empty())
        source = source->node()->input(0);
    return *source;
}

bool startsAs(const Node& loop, int position, bool (*test)(DType))
{
    const Tensor* start = beforeIdentities(*loop.input(position)).literal();
    return start && start->count() == 1 && test(start->dtype());
}

} // namespace

QString literalText(std::string_view text)
{
    QString result = QString::fromUtf8(text.data(), std::ssize(text));
    for (QChar& character : result) {
        if (character.category() == QChar::Other_Control || character.isNonCharacter())
            character = QChar::ReplacementCharacter;
    }
    return result;
}

QString shortOperatorName(const Node& node)
{
    static const std::map<std::string_view, const char*> shorter{
        {"layer_normalization", "layer_norm"},
        {"batch_normalization", "batch_norm"},
        {"group_normalization", "group_norm"},
        {"instance_normalization", "instance_norm"},
        {"global_average_pool", "global_pool"},
        {"reduce_log_sum_exp", "log_sum_exp"},
        {"reduce_sum", "sum"},
        {"reduce_mean", "mean"},
        {"reduce_l2", "norm"},
        {"list_length", "len"},
    };
    if (node.op() == op::ListInsert && (node.inputs().size() < 3 || node.input(2)->isNone()))
        return QStringLiteral("append");
    if (node.op() == op::ListConcat && canvas::integerAttribute(node, "new_axis", 0) != 0)
        return QStringLiteral("stack");
    const auto found = shorter.find(node.op());
    return found == shorter.end() ? literalText(node.op()) : found->second;
}

QString tidyName(std::string_view name)
{
    static const QRegularExpression madeUp(
        R"(^/|::|_output_\d|^node_|^[\d.]*$|^\d+[._]|^[nv]\d+$|^(val|getitem|select|carried|trip_count|unused)[\d_.]*$)");
    static const QRegularExpression ending(
        R"((\.\d+)+(_last)?$|_(scan_combine|true|false|while_loop_body)_graph_\d.*)");
    QString text = literalText(name);
    return madeUp.match(text).hasMatch() ? QString() : text.remove(ending);
}

DisplayNames::DisplayNames(const Graph& graph) : m_values(graph.valueIdLimit())
{
    for (const Value* input : graph.root()->inputs()) {
        const QString tidy = input->isParameter() ? QString() : tidyName(input->name());
        const QString name = literalText(input->name());
        // In an expression, a name of digits would read as a number.
        m_values[input->id()] =
            tidy.isEmpty() ? (name[0].isDigit() && !input->isParameter() ? "in " : "") + name : tidy;
    }
    forEachNode(*graph.root(), [this](const Node& node) {
        for (const Value* output : node.outputs())
            keepOwnName(*output, node);
        for (const Block* block : node.blocks()) {
            for (const Value* input : block->inputs())
                keepOwnName(*input, node);
        }
    });
    forEachNode(*graph.root(), [this](const Node& node) {
        if (node.op() == op::While)
            nameCarriedValues(node);
    });
    // The command line prints outputs under their names in the file, so those must stay recognisable.
    for (const Value* output : graph.root()->outputs()) {
        if (!output->node() || output->isBlockInput())
            continue;
        const QString name = literalText(output->name());
        if (const QString tidy = tidyName(output->name()); !tidy.isEmpty())
            m_values[output->id()] = tidy;
        else if (graph.root()->outputs().size() == 1)
            m_values[output->id()] = "output";
        else
            m_values[output->id()] = name[0].isDigit() ? "out " + name : name;
    }
}

void DisplayNames::keepOwnName(const Value& value, const Node& origin)
{
    // PyTorch's newer exporter calls both a node and its result after the ATen operator.
    const bool isExportersName = origin.name() == "node_" + value.name();
    const QString tidy = tidyName(value.name());
    if (!isExportersName && !repeatsOperator(tidy, origin) && !repeatsOperator(tidy, *value.node()))
        m_values[value.id()] = tidy;
}

void DisplayNames::nameCarriedValues(const Node& loop)
{
    const Block& predicate = *loop.blocks()[0];
    const Block& body = *loop.blocks()[1];
    QStringList taken;
    for (const Node* outer = &loop; outer; outer = outer->block()->owner()) {
        for (const Value* input : outer->blocks().back()->inputs())
            taken += givenName(*input);
    }
    // Lists are named in a second round, since they take their names from other carried values.
    for (const bool lists : {false, true}) {
        for (int position = 0; position < std::ssize(body.inputs()); ++position) {
            const Value& next = beforeIdentities(*body.outputs()[position]);
            if ((next.node() && next.node()->op() == op::ListInsert) != lists)
                continue;
            const QString name = carriedName(loop, position, taken);
            taken += name;
            m_values[body.inputs()[position]->id()] = m_values[predicate.inputs()[position]->id()] = name;
            if (givenName(*loop.output(position)).isEmpty() || loop.output(position)->name().ends_with("_list"))
                m_values[loop.output(position)->id()] = name;
            if (next.node() && next.node()->block() == &body && givenName(next).isEmpty())
                m_values[next.id()] = name;
        }
    }
}

QString DisplayNames::carriedName(const Node& loop, int position, const QStringList& taken) const
{
    const Block& body = *loop.blocks()[1];
    const Value& next = beforeIdentities(*body.outputs()[position]);
    // A carried value that the user has added keeps its default name.
    if (const std::string& own = body.inputs()[position]->name(); loop.output(position)->name() == own + ".final")
        return literalText(own);
    // Importers put "_so_far" in the name of a list that collects each trip's results.
    const bool isCollected = body.inputs()[position]->name().find("_so_far") != std::string::npos;
    for (const Value* value : {body.inputs()[position], loop.output(position)}) {
        if (!givenName(*value).isEmpty() && !isCollected)
            return givenName(*value);
    }
    if (next.node() && next.node()->op() == op::ListInsert && next.node()->inputs().size() > 1) {
        const Value& element = beforeIdentities(*next.node()->input(1));
        const auto carried =
            std::ranges::find_if(body.outputs(), [&](auto* output) { return &beforeIdentities(*output) == &element; });
        const QString name =
            givenName(carried == body.outputs().end() ? element : *body.inputs()[carried - body.outputs().begin()]);
        return name.isEmpty() ? "list" : name + " list";
    }
    if (next.node() && next.node()->op() == "scatter_nd")
        return QStringLiteral("buffer");
    if (startsAs(loop, position, [](DType dtype) { return dtype == DType::Bool; }))
        return QStringLiteral("cond");
    if (startsAs(loop, position, isInteger)) {
        for (const char* letter : {"i", "j", "k", "n"}) {
            if (!taken.contains(letter))
                return letter;
        }
    }
    if (const QString start = tidyName(givenName(*loop.input(position)).toStdString());
        !start.isEmpty() && !taken.contains(start))
        return start;
    return taken.contains("state") ? QStringLiteral("state %1").arg(position) : QStringLiteral("state");
}

QString DisplayNames::node(const Node& node) const
{
    if (!node.blocks().empty()) {
        QString name = literalText(node.name());
        name.remove(QRegularExpression("^(/|node_)"));
        const QString keyword = literalText(node.op());
        return name.section(u'.', 0, 0) == keyword ? name : keyword + u' ' + name;
    }
    const QString given = tidyName(node.name());
    return given.isEmpty() || repeatsOperator(given, node) ? shortOperatorName(node) : given;
}

QString DisplayNames::value(const Value& value) const
{
    if (QString given = givenName(value); !given.isEmpty())
        return given;
    if (!value.node() || value.isBlockInput())
        return literalText(value.name());
    const QString origin = node(*value.node());
    return value.node()->outputs().size() == 1 ? origin : origin + u' ' + QString::number(value.position());
}

QString DisplayNames::givenName(const Value& value) const
{
    return value.id() < std::ssize(m_values) ? m_values[value.id()] : QString();
}

} // namespace backstep
