#include "ui/canvas/edit/Signature.h"
#include "ui/canvas/view/GraphViewParts.h"

namespace backstep {

void GraphView::setEditable(bool editable)
{
    // A drag of anything but a node is ignored here, and so reaches the window.
    setAcceptDrops(editable);
    viewport()->setAcceptDrops(editable);
    if (std::exchange(m_parts->stage.wish.unfolded.isEditable, editable) == editable)
        return;
    m_parts->editor.cancel();
    m_parts->stage.wish.forgetsPlaces = true;
    m_parts->stage.refresh();
}

bool GraphView::isEditable() const
{
    return m_parts->stage.wish.unfolded.isEditable;
}

void GraphView::selectAll()
{
    canvas::Stage& stage = m_parts->stage;
    if (!stage.scene())
        return;
    const canvas::Diagram& diagram = stage.scene()->diagram();
    canvas::Selection selection;
    for (const int box : canvas::roomAt(diagram, m_parts->editor.insertionPoint()).section->boxes) {
        if (!diagram.boxes[box].isPort())
            selection.keys.push_back(diagram.boxes[box].key);
    }
    stage.select(std::move(selection));
}

void GraphView::removeSelection(bool heal)
{
    if (m_parts->editor.isReady())
        m_parts->editor.submit(canvas::removalOf(*m_parts->stage.scene(), selectedNodes(), heal));
}

void GraphView::renameSelection()
{
    if (const canvas::Box* box = m_parts->editor.isReady() ? m_parts->stage.selectedBox() : nullptr)
        m_parts->editor.rename(*box);
}

void GraphView::promptForNode()
{
    if (m_parts->editor.isReady())
        m_parts->editor.promptAt(m_parts->editor.insertionPoint());
}

void GraphView::addNode(const QString& text)
{
    if (m_parts->editor.isReady())
        m_parts->editor.addAt(m_parts->editor.insertionPoint(), text);
}

void GraphView::tidyUp()
{
    canvas::Stage& stage = m_parts->stage;
    std::map<Anchor, std::optional<HandPosition>> released;
    for (const auto& [anchor, position] : stage.wish.arrangement.positions)
        released[anchor] = std::nullopt;
    const Arrangement before = stage.wish.arrangement;
    stage.wish.ordered.clear();
    stage.wish.unfolded = {.isEditable = isEditable()};
    stage.wish.forgetsPlaces = stage.wish.choosesStacking = true;
    if (!released.empty()) {
        Edit edit = edits::move(std::move(released));
        edit.label = "Tidy up";
        emit editRequested(edit);
    }
    if (stage.wish.arrangement == before)
        stage.refresh();
    stage.whenLaidOut([&stage] { stage.camera.showOpening(); });
}

void GraphView::showRefusal(const QString& reason)
{
    m_parts->editor.refuse(reason);
}

GraphView::Spot GraphView::insertionSpot() const
{
    const canvas::DiagramScene* scene = m_parts->stage.scene();
    if (!scene)
        return {};
    const canvas::Destination destination = canvas::destinationAt(*scene, m_parts->editor.insertionPoint(), false);
    return {destination.block, destination.position};
}

} // namespace backstep
