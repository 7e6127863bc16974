#include "ui/inspector/Inspector.h"

#include "ui/inspector/Facts.h"
#include "ui/inspector/PropertyForm.h"
#include "ui/inspector/TensorView.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QHeaderView>
#include <QScrollArea>

namespace backstep::ui {
namespace {

constexpr int mostVisiblePorts = 6;
constexpr int enoughOfAName = 110;
constexpr int spaceAroundPorts = 62;

QString describeOrigin(const Node& node)
{
    const Provenance& origin = node.provenance();
    QStringList parts = toQStrings({node.name(), node.op(), origin.modulePath, origin.location()});
    if (!origin.sourceOp.empty() && QString::fromStdString(origin.sourceOp).compare(parts[1], Qt::CaseInsensitive) != 0)
        parts[1] += QString::fromStdString(" (" + origin.sourceOp + ")");
    parts.removeAll(QString());
    parts.removeDuplicates();
    return parts.join("  ·  ");
}

std::vector<Facts::Fact> attributesOf(const Node& node)
{
    std::vector<Facts::Fact> facts;
    for (const auto& [name, attribute] : node.attributes()) {
        const auto* tensor = std::get_if<Tensor>(&attribute);
        const bool isLong = tensor && tensor->count() > 8;
        facts.push_back(
            {QString::fromStdString(name), QString::fromStdString(isLong ? formatType(tensor->dtype(), tensor->sizes())
                                                                         : formatAttribute(attribute))});
    }
    return facts;
}

std::vector<Facts::Fact> factsOf(const Node& node, const Snapshot* snapshot, bool withAttributes)
{
    std::vector<Facts::Fact> facts = withAttributes ? attributesOf(node) : std::vector<Facts::Fact>();
    if (snapshot && snapshot->loops.contains(node.id())) {
        const LoopStatus& loop = snapshot->loops.at(node.id());
        if (loop.tripCount)
            facts.push_back({QObject::tr("trips"), formatCount(*loop.tripCount)});
        if (loop.predicate)
            facts.push_back({QObject::tr("predicate"), *loop.predicate ? "true" : "false"});
    }
    return facts;
}

} // namespace

Inspector::Inspector(Editor& editor)
    : m_workspace(editor.workspace()),
      m_title(new ElidedLabel("title")),
      m_subtitle(makeParagraph({}, "muted")),
      m_form(new PropertyForm(editor)),
      m_attributes(new Facts),
      m_portTable(new Table({{}, tr("type"), tr("norm"), tr("gradient")})),
      m_tensor(new TensorView(m_workspace))
{
    auto* content = new QFrame;
    QVBoxLayout* column =
        makeColumn(content, {14, 2, 14, 12}, 4, {m_title, m_subtitle, m_form, m_attributes, m_portTable});
    column->addSpacing(6);
    column->addWidget(m_tensor);
    column->addStretch(1);
    makeColumn(this)->addWidget(makeScroller(content));
    setMinimumWidth(270);

    m_title->setObjectName("title");
    m_portTable->setObjectName("ports");
    m_portTable->setNumberColumn(2, 56);
    m_portTable->setNumberColumn(3, 62);
    connect(m_portTable, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        const Value& value = *m_ports.at(m_portTable->indexOfTopLevelItem(item)).value;
        m_workspace.select(
            {m_node ? std::optional(m_node->id()) : std::nullopt, value.id(), m_workspace.selection().others});
    });
    connect(&m_workspace, &Workspace::documentChanged, this, &Inspector::refresh);
    connect(&m_workspace, &Workspace::selectionChanged, this, &Inspector::refresh);
    connect(&m_workspace, &Workspace::stateChanged, this, [this] {
        // During a run, what the inspector shows is out of date, so it is greyed.
        setEnabled(!m_workspace.state().isUnderWay);
        if (isEnabled())
            refresh();
    });
    connect(&Theme::instance(), &Theme::changed, this, &Inspector::showPorts);
}

void Inspector::refresh()
{
    const Graph& graph = *m_workspace.graph();
    const Selection& selection = m_workspace.selection();
    const Value* picked = selection.value ? graph.value(*selection.value) : nullptr;
    m_ports.clear();
    if (selection.node || !picked)
        showNode(selection.node ? graph.node(*selection.node) : m_workspace.currentNode());
    else
        showNode(picked->isBlockInput() ? nullptr : picked->node());

    if (!m_node && picked) {
        const Node* owner = picked->node()->block()->owner();
        m_title->setText(QString::fromStdString(picked->name()));
        m_subtitle->setText(owner                   ? tr("Goes into %1").arg(m_workspace.names().node(*owner))
                            : picked->isParameter() ? tr("A parameter of the model")
                                                    : tr("An input of the model"));
    } else if (!m_node) {
        const Block& block =
            m_workspace.snapshot() ? *placeOf(graph, m_workspace.snapshot()->position).block : *graph.root();
        m_title->setText(block.owner() ? m_workspace.names().node(*block.owner())
                                       : QString::fromStdString(graph.name()));
        m_subtitle->setText(graph.root()->nodes().empty()
                                ? tr("Type an operator's name over the canvas, or drag one there from Operators.")
                                : tr("Step (F11), or select a node or a wire."));
        // A large model's parameters have their own panel, and showing one would read it from the file.
        for (const Value* input : block.inputs()) {
            if (!input->isParameter() || countOf(block.inputs()) <= 2 * mostVisiblePorts)
                m_ports.push_back({input, false});
        }
    }
    m_subtitle->setVisible(!m_subtitle->text().isEmpty());
    showPorts();

    const std::optional<ValueId> shown = selection.value ? selection.value : defaultValue();
    const auto row = std::ranges::find_if(m_ports, [&](const Port& port) { return port.value->id() == shown; });
    const QSignalBlocker blocker(m_portTable);
    m_portTable->setCurrentItem(m_portTable->topLevelItem(static_cast<int>(row - m_ports.begin())));
    m_tensor->setValue(shown);
}

void Inspector::showNode(const Node* node)
{
    m_node = node;
    m_attributes->setFacts(node ? factsOf(*node, m_workspace.snapshot(), !m_form->coversNode())
                                : std::vector<Facts::Fact>());
    if (!node)
        return;
    const int others = countOf(m_workspace.selection().others);
    m_title->setText(m_workspace.names().node(*node) + (others > 0 ? tr(" and %1 more").arg(others) : QString()));
    const QString origin = describeOrigin(*node);
    m_subtitle->setText(origin == m_title->text() ? QString() : origin);
    for (const Value* operand : node->inputs()) {
        if (operand->node())
            m_ports.push_back({operand, false});
    }
    for (const Value* result : node->outputs())
        m_ports.push_back({result, true});
}

void Inspector::showPorts()
{
    const QSignalBlocker blocker(m_portTable);
    const Snapshot* snapshot = m_workspace.snapshot();
    m_portTable->setRowCount(countOf(m_ports));
    m_portTable->setColumnHidden(3, !snapshot || snapshot->position.pass == Pass::Forward);
    for (int row = 0; row < countOf(m_ports); ++row) {
        const Value& value = *m_ports[row].value;
        const NormText norm = NormText::ofValue(snapshot, value.id());
        const NormText gradient = NormText::ofGradient(snapshot, value.id());
        m_portTable->setCell(row, 0, (m_ports[row].isResult ? "→ " : "") + m_workspace.names().value(value));
        m_portTable->setCell(row, 1, describeType(m_workspace.preparation().inference.get(), snapshot, value),
                             Theme::colors().mutedText);
        m_portTable->setCell(row, 2, norm.text, norm.color);
        m_portTable->setCell(row, 3, gradient.text, gradient.color);
        m_portTable->topLevelItem(row)->setToolTip(0, plainToolTip(QString::fromStdString(value.name())));
    }
    fitPorts();
    m_portTable->setVisible(!m_ports.empty());
    m_portTable->setFixedHeight(m_portTable->header()->sizeHint().height() + 2 +
                                std::min(countOf(m_ports), mostVisiblePorts) *
                                    std::max(0, m_portTable->sizeHintForRow(0)));
}

/// Types give way to names, since the chosen port's type also stands below the table.
void Inspector::fitPorts()
{
    const auto widest = [this](int column) {
        int pixels = 0;
        for (int row = 0; row < m_portTable->topLevelItemCount(); ++row)
            pixels = std::max(pixels, fontMetrics().horizontalAdvance(m_portTable->topLevelItem(row)->text(column)));
        return pixels;
    };
    const int numbers = m_portTable->columnWidth(2) + m_portTable->columnWidth(3);
    const int needed = std::min(widest(0), enoughOfAName) + widest(1) + numbers + spaceAroundPorts;
    m_portTable->setColumnHidden(1, needed > width());
}

void Inspector::resizeEvent(QResizeEvent* event)
{
    QWidget::resizeEvent(event);
    fitPorts();
}

std::optional<ValueId> Inspector::defaultValue() const
{
    if (m_ports.empty())
        return {};
    // It prefers what the node has just computed: its result, or in the backward pass its operand's gradient. Failing
    // that, it takes anything that can be shown, such as an operand of a node that cannot run.
    const Snapshot* snapshot = m_workspace.snapshot();
    const auto merit = [snapshot](const Port& port) {
        if (!snapshot || !snapshot->values.contains(port.value->id()))
            return 0;
        const ValueStatus& status = snapshot->values.at(port.value->id());
        const bool isForward = snapshot->position.localPass() == Pass::Forward;
        return 1 + (status.summary ? 1 : 0) + (status.gradient ? 4 : 0) + (port.isResult == isForward ? 2 : 0);
    };
    return std::ranges::max(m_ports, {}, merit).value->id();
}

} // namespace backstep::ui
