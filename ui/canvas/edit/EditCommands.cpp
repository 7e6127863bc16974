#include "ui/canvas/edit/EditCommands.h"

#include "ui/canvas/GraphView.h"
#include "ui/canvas/edit/Signature.h"

namespace backstep::canvas {

void EditCommands::setEditable(bool editable)
{
    // A drag of anything but a node is ignored here, and so reaches the window.
    m_stage.view.setAcceptDrops(editable);
    m_stage.view.viewport()->setAcceptDrops(editable);
    if (std::exchange(m_stage.request.unfolded.isEditable, editable) == editable)
        return;
    m_editor.cancel();
    m_stage.request.forgetsPlaces = true;
    m_stage.refresh();
}

void EditCommands::selectAll()
{
    if (!m_stage.scene())
        return;
    const Diagram& diagram = m_stage.scene()->diagram();
    Selection selection;
    for (const int box : containerAt(diagram, m_editor.insertionPoint()).section->boxes) {
        if (!diagram.boxes[box].isPort())
            selection.keys.push_back(diagram.boxes[box].key);
    }
    m_stage.view.selector().select(std::move(selection));
}

void EditCommands::removeSelection(bool heal)
{
    if (m_editor.isReady())
        m_editor.submit(removalOf(*m_stage.scene(), m_stage.view.selector().selectedNodes(), heal));
}

void EditCommands::renameSelection()
{
    if (const Box* box = m_editor.isReady() ? m_stage.selectedBox() : nullptr)
        m_editor.rename(*box);
}

void EditCommands::promptForNode()
{
    if (m_editor.isReady())
        m_editor.promptAt(m_editor.insertionPoint());
}

void EditCommands::addNode(const QString& text)
{
    if (m_editor.isReady())
        m_editor.addAt(m_editor.insertionPoint(), text);
}

void EditCommands::tidyUp()
{
    std::map<Anchor, std::optional<HandPosition>> released;
    for (const auto& [anchor, position] : m_stage.request.arrangement.positions)
        released[anchor] = std::nullopt;
    const Arrangement before = m_stage.request.arrangement;
    m_stage.request.ordered.clear();
    m_stage.request.unfolded = {.isEditable = m_stage.isEditable()};
    m_stage.request.forgetsPlaces = m_stage.request.choosesStacking = true;
    if (!released.empty()) {
        Edit edit = edits::move(std::move(released));
        edit.label = "Tidy up";
        emit m_stage.view.editRequested(edit);
    }
    if (m_stage.request.arrangement == before)
        m_stage.refresh();
    m_stage.whenLaidOut([this] { m_stage.camera.showOpening(); });
}

Destination EditCommands::insertionSpot() const
{
    return m_stage.scene() ? destinationAt(*m_stage.scene(), m_editor.insertionPoint(), false) : Destination();
}

} // namespace backstep::canvas
