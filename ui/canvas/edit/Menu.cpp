#include "ui/canvas/edit/Menu.h"

#include "core/ir/Ports.h"
#include "ui/canvas/edit/Signature.h"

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
            add(step < 0 ? "Move Up" : "Move Down", [&stage = m_stage, &editor = m_editor, graph = m_stage.wish.graph,
                                                     port, to] {
                if (graph == stage.wish.graph)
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
        add(isOpen ? "Close Predicate" : "Open Predicate",
            [&stage = m_stage, loop = block.owner()->id(), isOpen] { setPredicateOpen(stage, loop, !isOpen); });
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
            stage.wish.unfolded.nodes.insert(operands.nodes.begin(), operands.nodes.end());
            stage.wish.unfolded.values.insert(operands.values.begin(), operands.values.end());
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

} // namespace

void addEditingActions(QMenu& menu, Stage& stage, Editor& editor, const Hit& hit)
{
    MenuFiller filler(menu, stage, editor);
    GraphView* view = &stage.view;
    const Diagram& diagram = stage.scene()->diagram();
    const auto port = hit.box ? SignaturePort::of(diagram, indexOf(diagram, *hit.box)) : std::nullopt;
    const Node* node = hit.box ? hit.box->node : nullptr;
    menu.addSeparator();
    if (node || (port && port->namesake()))
        filler.add("Rename in Place", [view] { view->renameSelection(); });
    if (port)
        filler.addPortActions(*port);
    if (node)
        filler.addUnfolding(*node);
    if (node && hit.box->kind == Box::Kind::Frame)
        filler.addBlockActions(*node->blocks().back());
    if (hit.wire && hit.wire->use.user) {
        filler.add("Insert Node…", [view] { view->promptForNode(); });
        filler.addEdit("Disconnect", edits::disconnect(portOf(hit.wire->use)));
    }
    if (!hit.box && !hit.wire) {
        filler.add("Add Node Here…", [view] { view->promptForNode(); });
        filler.addBlockActions(*roomAt(diagram, editor.insertionPoint()).block);
        filler.add("Tidy Up", [view] { view->tidyUp(); });
    }
    menu.addSeparator();
}

void setPredicateOpen(Stage& stage, NodeId loop, bool isOpen)
{
    stage.wish.unfolded.predicates[loop] = isOpen;
    stage.wish.forgetsPlaces = true;
    stage.refresh(Key::ofNode(loop));
}

} // namespace backstep::canvas
