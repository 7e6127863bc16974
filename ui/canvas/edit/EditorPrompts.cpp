#include "core/ir/Text.h"
#include "ui/canvas/GraphView.h"
#include "ui/canvas/diagram/Metrics.h"
#include "ui/canvas/edit/Editor.h"
#include "ui/canvas/edit/Prompt.h"
#include "ui/canvas/edit/Signature.h"
#include "ui/canvas/scene/BoxPainter.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

/// A constant with more elements than this is edited in the inspector.
constexpr int LargestTypedConstant = 64;

/// Finds the free spot for a node that is nearest to the middle of `area`. It avoids frames, but for one that is shown
/// alone.
QPointF freeSpotIn(const QRectF& area, const DiagramScene& scene)
{
    const Diagram& diagram = scene.diagram();
    const int outermost = diagram.boxes[0].sections[0].contents ? 0 : 1;
    Obstacles taken;
    for (const Box& box : diagram.boxes) {
        if (box.parent == outermost && box.rect.intersects(area))
            taken.add(box.rect, 0);
    }
    std::optional<QPointF> best;
    constexpr int steps = 12;
    for (int cell = 0; cell < steps * steps; ++cell) {
        const int row = cell / steps;
        const QPointF spot =
            area.topLeft() + QPointF(area.width() * (cell % steps + 2), area.height() * (row + 2)) / (steps + 4);
        const bool isNearer =
            !best || (spot - area.center()).manhattanLength() < (*best - area.center()).manhattanLength();
        if (isNearer && taken.within(nodeRectAround(spot) + BoxClearance).empty() &&
            !wireAt(scene, spot, metrics::NodeHeight))
            best = spot;
    }
    return best.value_or(area.center());
}

/// Renaming a carried value also renames the values that are named after it, such as "h.test" and "h.final".
std::function<Edit(const std::string&)> renaming(const Value& value)
{
    std::map<ValueId, std::string> endings;
    if (const Node* loop = value.isBlockInput() ? value.node()->block()->owner() : nullptr;
        loop && loop->op() == op::While) {
        for (const Value* other : {loop->blocks()[0]->inputs()[value.position()], loop->output(value.position())}) {
            if (other->name().starts_with(value.name() + '.'))
                endings[other->id()] = other->name().substr(value.name().size());
        }
    }
    return [id = value.id(), endings](const std::string& name) {
        std::vector<Edit> steps{edits::renameValue(id, name)};
        for (const auto& [other, ending] : endings)
            steps.push_back(edits::renameValue(other, name + ending));
        return edits::sequence(steps[0].label, steps);
    };
}

Prompt::Suggest replacing(const QString& before, std::function<Edit(const std::string&)> editFor, const Stage& stage)
{
    return [before, editFor = std::move(editFor), &stage](const QString& text) -> std::vector<Suggestion> {
        if (text.trimmed() == before || text.trimmed().isEmpty())
            return {};
        try {
            const Edit edit = editFor(text.trimmed().toStdString());
            const QString refusal = refusalOf(edit, stage.scene()->subject());
            return {{text, refusal, refusal.isEmpty() ? std::optional(edit) : std::nullopt}};
        } catch (const TextError& error) {
            return {{text, literalText(error.reason)}};
        }
    };
}

} // namespace

QPointF Editor::insertionPoint() const
{
    if (m_menu || m_pointer)
        return m_stage.camera.toScene(m_menu ? m_menuPoint : *m_pointer);
    return freeSpotIn(m_stage.camera.visibleRect(), *m_stage.scene());
}

void Editor::holdPointer(QObject& menu, const QPoint& viewPoint)
{
    m_menu = &menu;
    m_menuPoint = viewPoint;
}

/// If the point is on a connector, the new node will be wired to it.
Destination Editor::destinationUnder(const QPointF& point) const
{
    const DiagramScene& scene = *m_stage.scene();
    const Connector* connector = connectorUnder(point);
    if (!connector || connector->isAdder())
        return destinationAt(scene, point, true);
    keepUnfoldedAt(m_stage, *connector);
    if (connector->isInput())
        return {.block = idOf(*connector->use.user->block()), .keepsPosition = false, .target = portOf(connector->use)};
    constexpr double distance = 80;
    Destination destination = destinationAt(scene, connector->at + QPointF(distance, 0), false);
    const BlockId home = idOf(*connector->value->node()->block());
    destination.keepsPosition &= destination.block == home;
    destination.block = home;
    destination.source = connector->value->id();
    return destination;
}

void Editor::ask(const Destination& destination, const QPointF& point, const QString& text)
{
    const Subject& subject = m_stage.scene()->subject();
    QString placeholder = "An operator, a number, input, parameter, while or if";
    if (destination.source)
        placeholder = "What reads " + subject.names.value(*subject.graph->value(*destination.source)) + u'?';
    else if (destination.target)
        placeholder =
            destination.isOnWire ? "What goes into this wire?" : "A number, the name of a value, or an operator";
    showHint({});
    m_prompt->open(
        m_stage.camera.transform().map(point).toPoint() + QPoint(10, -17), placeholder, text, false,
        [this, destination](const QString& typed) { return suggest(typed, destination, m_stage.scene()->subject()); });
}

void Editor::promptAt(const QPointF& point, const QString& text)
{
    ask(destinationUnder(point), point, text);
}

void Editor::addAt(const QPointF& point, const QString& text)
{
    const DiagramScene& scene = *m_stage.scene();
    const Suggestion meant = suggest(text, destinationAt(scene, point, true), scene.subject()).front();
    if (meant.edit)
        submit(meant.edit);
    else
        refuse(meant.title + ": " + meant.help);
}

void Editor::rename(const Box& box, bool prefersValue)
{
    const auto open = [&](const QString& what, const std::string& text,
                          std::function<Edit(const std::string&)> editFor) {
        const QPointF corner = m_stage.camera.transform().map(handleOf(box).topLeft());
        const QString before = literalText(text);
        m_prompt->open(corner.toPoint() - QPoint(2, 2), what, before, true,
                       replacing(before, std::move(editFor), m_stage));
    };
    const Diagram& diagram = m_stage.scene()->diagram();
    const std::optional<SignaturePort> port = SignaturePort::of(diagram, indexOf(diagram, box));
    const Tensor* literal =
        box.kind == Box::Kind::Operator && !box.results.empty() ? box.results[0]->literal() : nullptr;
    if (prefersValue && literal && literal->count() <= LargestTypedConstant) {
        open("Value", formatAttribute(*literal),
             [id = box.results[0]->id(), dtype = literal->dtype()](const std::string& text) {
                 // A number keeps the constant's type, if it can.
                 const Tensor plain = parseTensor(text);
                 const bool adapts =
                     plain.dtype() != DType::Bool && (isFloat(dtype) || (isInteger(dtype) && isInteger(plain.dtype())));
                 return edits::setTensor(id, adapts ? parseTensor(text, dtype) : plain);
             });
    } else if (box.node) {
        open("Name", box.node->name(),
             [id = box.node->id()](const std::string& name) { return edits::renameNode(id, name); });
    } else if (const Value* value = port ? port->namedValue() : nullptr) {
        open("Name", value->name(), renaming(*value));
    }
}

} // namespace backstep::canvas
