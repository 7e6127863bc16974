#include "ui/canvas/edit/Menu.h"

#include "core/ir/Ports.h"
#include "ui/canvas/edit/Signature.h"

#include <QContextMenuEvent>
#include <QMenu>

namespace backstep::canvas {
namespace {

/// Its actions hold ids and edits, since the diagram may be rebuilt while the menu is open.
class MenuFiller {
public:
    MenuFiller(QMenu& menu, Stage& stage, Editor& editor) : m_menu(menu), m_stage(stage), m_editor(editor) {}

    void addPortActions(const SignaturePort& port)
    {
        for (const int step : {-1, 1}) {
            const int to = port.position + step;
            add(step < 0 ? "Move Up" : "Move Down", [&stage = m_stage, &editor = m_editor,
                                                     graph = m_stage.request.graph, port, to] {
                if (graph == stage.request.graph)
                    editor.submit(port.reordering(to, stage));
            })->setEnabled(to >= 0 && to < port.count());
        }
        addEdit("Remove " + portWord(*port.block, port.side), port.removal());
    }

    void addBlockActions(const Block& block)
    {
        const Subject& subject = m_stage.scene()->subject();
        if (ownerOp(block) != op::If)
            addEdit("Add " + portWord(block, edits::Side::Inputs), additionOf(block, edits::Side::Inputs, subject));
        if (ownerOp(block) != op::While)
            addEdit("Add " + portWord(block, edits::Side::Outputs), additionOf(block, edits::Side::Outputs, subject));
        if (ownerOp(block) != op::While)
            return;
        const bool isOpen = subject.folding.isPredicateOpen(*block.owner());
        add(isOpen ? "Close Predicate" : "Open Predicate", [&stage = m_stage, loop = block.owner()->id(), isOpen] {
            stage.view.expander().setPredicateOpen(loop, !isOpen);
        });
    }

    void addUnfolding(const Node& node)
    {
        const Folding& folding = m_stage.scene()->subject().folding;
        Unfolded operands;
        for (const Value* input : node.inputs()) {
            if (!input->node() || (folding.role(*input) == Role::Shown && &folding.original(*input) == input))
                continue;
            const Node* origin = input->isBlockInput() ? input->node()->block()->owner() : input->node();
            if (!origin || origin->op() == op::While)
                operands.values.insert((origin ? origin->blocks()[1]->inputs()[input->position()] : input)->id());
            else
                operands.nodes.insert(origin->id());
        }
        if (operands == Unfolded{})
            return;
        add("Show Operands as Nodes", [&stage = m_stage, operands] {
            stage.request.unfolded.nodes.insert(operands.nodes.begin(), operands.nodes.end());
            stage.request.unfolded.values.insert(operands.values.begin(), operands.values.end());
            stage.isEdited = true;
            stage.camera.stayPut();
            stage.refresh();
        });
    }

    QAction* add(const QString& text, const std::function<void()>& action)
    {
        return m_menu.addAction(text, &m_stage.view, action);
    }

    void addEdit(const QString& text, const Edit& edit)
    {
        add(text, [&editor = m_editor, edit] { editor.submit(edit); });
    }

private:
    static QString portWord(const Block& block, edits::Side side)
    {
        if (ownerOp(block) == op::While)
            return "Carried Value";
        return side == edits::Side::Inputs ? "Input" : "Output";
    }

    QMenu& m_menu;
    Stage& m_stage;
    Editor& m_editor;
};

void addEditingActions(QMenu& menu, Stage& stage, Editor& editor, const Hit& hit)
{
    MenuFiller filler(menu, stage, editor);
    EditCommands* commands = &stage.view.commands();
    const Diagram& diagram = stage.scene()->diagram();
    const auto port = hit.box ? SignaturePort::of(diagram, indexOf(diagram, *hit.box)) : std::nullopt;
    const Node* node = hit.box ? hit.box->node : nullptr;
    menu.addSeparator();
    if (node || (port && port->namedValue()))
        filler.add("Rename in Place", [commands] { commands->renameSelection(); });
    if (port)
        filler.addPortActions(*port);
    if (node)
        filler.addUnfolding(*node);
    if (node && hit.box->kind == Box::Kind::Frame)
        filler.addBlockActions(bodyOf(*node));
    if (hit.wire && hit.wire->use.user) {
        filler.add("Insert Node…", [commands] { commands->promptForNode(); });
        filler.addEdit("Disconnect", edits::disconnect(portOf(hit.wire->use)));
    }
    if (!hit.box && !hit.wire) {
        filler.add("Add Node Here…", [commands] { commands->promptForNode(); });
        filler.addBlockActions(*containerAt(diagram, editor.insertionPoint()).block);
        filler.add("Tidy Up", [commands] { commands->tidyUp(); });
    }
    menu.addSeparator();
}

} // namespace

void showContextMenu(GraphView& view, const QContextMenuEvent& event)
{
    Stage& stage = view.stage();
    Editor& editor = view.editor();
    editor.cancel();
    if (const Hit clicked = stage.hitAt(event.pos());
        clicked.wire ||
        (clicked.box && !stage.scene()->marks().selection.contains(indexOf(stage.scene()->diagram(), *clicked.box))))
        view.selector().choose(clicked);
    const Hit hit = stage.hitAt(event.pos());
    auto* menu = new QMenu(&view);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    // The actions hold ids, since the diagram may be rebuilt while the menu is open.
    if (hit.box && hit.box->node) {
        const NodeId id = hit.box->node->id();
        menu->addAction(stage.annotations.breakpoints.contains(id) ? "Remove Breakpoint" : "Set Breakpoint", &view,
                        [&view, id] { emit view.breakpointToggled(id); });
        menu->addAction("Run to Here", &view, [&view, id] { emit view.runToRequested(id); });
    }
    if (const Value* value = hit.value())
        menu->addAction("Watch Value", &view, [&view, id = value->id()] { emit view.watchRequested(id); });
    if (hit.box && hit.box->canToggle()) {
        menu->addAction(hit.box->kind == Box::Kind::Frame ? "Collapse" : "Expand", &view,
                        [&view, key = hit.box->key] { view.expander().toggle(key); });
        if (hit.box->node)
            menu->addAction("Show Alone", &view, [&view, id = hit.box->node->id()] { view.expander().enter(id); });
    }
    if (editor.isReady()) {
        editor.holdPointer(*menu, event.pos());
        addEditingActions(*menu, stage, editor, hit);
    }
    emit view.contextMenuOpening(menu);
    menu->addSeparator();
    menu->addAction("Fit to Window", &view, [&stage] { stage.camera.fit(); });
    menu->addAction("Expand All", &view, [&view] { view.expander().expandAll(); });
    menu->addAction("Reset Expansion", &view, [&view] { view.expander().resetExpansion(); });
    menu->popup(event.globalPos());
}

} // namespace backstep::canvas
