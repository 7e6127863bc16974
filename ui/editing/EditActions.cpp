#include "ui/editing/EditActions.h"

#include "core/ir/Frames.h"
#include "core/project/editing/Excerpts.h"
#include "ui/canvas/GraphView.h"
#include "ui/editing/TextDialog.h"
#include "ui/widgets/Widgets.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>

namespace backstep::ui {

EditActions::EditActions(Editor& editor, GraphView& canvas, QMenu& menu)
    : QObject(&menu), m_editor(editor), m_workspace(editor.workspace()), m_canvas(canvas), m_menu(menu)
{
    m_undo = add(menu, {}, {"Ctrl+Z"}, Need::Undo, [this] { m_editor.undo(); });
    m_redo = add(menu, {}, {}, Need::Redo, [this] { m_editor.redo(); });
    m_redo->setShortcuts({{"Ctrl+Shift+Z"}, {"Ctrl+Y"}});
    menu.addSeparator();
    addClipboardActions();
    menu.addSeparator();
    add(menu, tr("Add a Node…"), {"Ctrl+Space"}, Need::Model, [this] { m_canvas.commands().promptForNode(); });
    m_localActions << add(menu, tr("Rename"), {"F2"}, Need::Anything,
                          [this] { m_canvas.commands().renameSelection(); });
    m_contextActions << nullptr << add(menu, tr("Mark as Output"), {"Ctrl+Shift+O"}, Need::Value, [this] {
        m_editor.attempt(edits::markOutput(selectedValue().value_or(0)));
    }) << add(menu, tr("Mark as Loss"), {"Ctrl+Shift+L"}, Need::Value, [this] {
        m_editor.attempt(edits::markLoss(selectedValue().value_or(0)));
    });
    menu.addSeparator();
    addBlockActions();
    menu.addSeparator();
    add(menu, tr("Tidy Up the Layout"), {}, Need::Model, [this] { m_canvas.commands().tidyUp(); });

    for (QAction* action : m_localActions)
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    lendKeysTo(canvas);
    connect(&canvas, &GraphView::contextMenuOpening, this, &EditActions::addToContextMenu);
    connect(&editor, &Editor::changed, this, &EditActions::refresh);
    connect(&m_workspace, &Workspace::selectionChanged, this, &EditActions::refresh);
    refresh();
}

void EditActions::lendKeysTo(QWidget& panel) const
{
    panel.addActions(m_localActions);
}

QAction* EditActions::add(QMenu& menu, const QString& text, const QKeySequence& keys, Need need,
                          const std::function<void()>& act)
{
    QAction* action = menu.addAction(text, keys, this, act);
    action->setShortcutVisibleInContextMenu(true);
    m_actions.emplace_back(action, need);
    return action;
}

void EditActions::addClipboardActions()
{
    const auto cut = [this] {
        if (copy())
            m_editor.attempt(edits::remove(selectedNodes()));
    };
    m_localActions << add(m_menu, tr("Cut"), {"Ctrl+X"}, Need::Nodes, cut)
                   << add(m_menu, tr("Copy"), {"Ctrl+C"}, Need::Nodes, [this] { copy(); })
                   << add(m_menu, tr("Paste"), {"Ctrl+V"}, Need::Model, [this] { paste(); })
                   << add(m_menu, tr("Duplicate"), {"Ctrl+Shift+D"}, Need::Nodes,
                          [this] { m_editor.attempt(edits::duplicate(selectedNodes())); });
    m_localActions << add(m_menu, tr("Delete"), {"Del"}, Need::Anything,
                          [this] { m_canvas.commands().removeSelection(); })
                   << add(m_menu, tr("Delete and Heal"), {"Shift+Del"}, Need::Nodes,
                          [this] { m_canvas.commands().removeSelection(true); });
    m_contextActions << nullptr << m_localActions;
    m_localActions << add(m_menu, tr("Select All"), {"Ctrl+A"}, Need::Model,
                          [this] { m_canvas.commands().selectAll(); });
}

void EditActions::addBlockActions()
{
    const qsizetype first = m_menu.actions().size();
    add(m_menu, tr("Wrap in a While"), {"Ctrl+Shift+W"}, Need::Nodes,
        [this] { m_editor.attempt(edits::wrapInWhile(selectedNodes())); });
    add(m_menu, tr("Wrap in an If"), {"Ctrl+Shift+I"}, Need::Nodes,
        [this] { m_editor.attempt(edits::wrapInIf(selectedNodes())); });
    add(m_menu, tr("Wrap in a Named Block"), {"Ctrl+G"}, Need::Nodes,
        [this] { m_editor.attempt(edits::wrapInCall(selectedNodes())); });
    add(m_menu, tr("Wrap in a Custom Gradient"), {}, Need::Nodes,
        [this] { m_editor.attempt(edits::wrapInCustomGradient(selectedNodes())); });
    m_inline = add(m_menu, {}, {"Ctrl+Shift+G"}, Need::Frame, [this] { inlineFrame(false); });
    add(m_menu, tr("Inline the Else Branch"), {}, Need::Branches, [this] { inlineFrame(true); });
    add(m_menu, tr("Extract as a Model"), {}, Need::Nodes,
        [this] { m_workspace.attempt([this] { emit extracted(extractModel(m_editor.project(), selectedNodes())); }); });
    m_floatType = m_menu.addMenu(QString());
    m_actions.emplace_back(m_floatType->menuAction(), Need::Model);
    for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16, DType::BFloat16}) {
        add(*m_floatType, tr("Compute in %1").arg(QLatin1StringView(dtypeName(dtype))), {}, Need::Model,
            [this, dtype] { m_editor.attempt(edits::setFloatType(frameInQuestion(), dtype)); });
    }
    m_asText = add(m_menu, {}, {"Ctrl+E"}, Need::Model,
                   [this] { (new TextDialog(m_editor, frameInQuestion(), m_canvas.window()))->open(); });
    m_contextActions << nullptr << m_menu.actions().mid(first);
}

void EditActions::addToContextMenu(QMenu* menu) const
{
    for (QAction* action : m_contextActions) {
        if (!action)
            menu->addSeparator();
        else if (action->isEnabled())
            menu->addAction(action);
    }
}

const Node* EditActions::selectedFrame() const
{
    const std::vector<NodeId> nodes = selectedNodes();
    const Node* node = nodes.size() == 1 ? m_workspace.graph()->node(nodes.front()) : nullptr;
    return node && !node->blocks().empty() ? node : nullptr;
}

std::optional<NodeId> EditActions::frameInQuestion() const
{
    const std::optional<NodeId>& node = m_workspace.selection().node;
    if (!node)
        return m_canvas.expander().enteredFrame();
    const Node* frame = selectedFrame() ? selectedFrame() : m_workspace.graph()->node(*node)->block()->owner();
    return frame ? std::optional(frame->id()) : std::nullopt;
}

std::optional<ValueId> EditActions::selectedValue() const
{
    const Selection& selection = m_workspace.selection();
    if (selection.value || !selection.node || !selection.others.empty())
        return selection.value;
    // The first float result is preferred, since a loop's first result is often its counter.
    const std::vector<Value*>& results = m_workspace.graph()->node(*selection.node)->outputs();
    const Inference* inference = m_workspace.preparation().inference.get();
    const auto isFloatResult = [inference](const Value* result) {
        return inference && isFloat(inference->types.at(result->id()).dtype.value_or(DType::Float32));
    };
    if (results.empty())
        return {};
    const auto found = std::ranges::find_if(results, isFloatResult);
    return (found == results.end() ? results.front() : *found)->id();
}

bool EditActions::copy()
{
    try {
        QGuiApplication::clipboard()->setText(
            QString::fromStdString(copyAsText(*m_workspace.graph(), selectedNodes())));
        return true;
    } catch (const Error& error) {
        m_canvas.editor().refuse(error.what());
        return false;
    }
}

void EditActions::paste()
{
    const canvas::Destination spot = m_canvas.commands().insertionSpot();
    m_editor.attempt(
        edits::placedAt(edits::paste(spot.block, QGuiApplication::clipboard()->text().toStdString()), spot.position));
}

void EditActions::inlineFrame(bool takesElse)
{
    const Node& frame = *selectedFrame();
    const bool takesFirst = frame.op() == op::If && !takesElse;
    m_editor.attempt(edits::inlineBlock(idOf(takesFirst ? *frame.blocks().front() : bodyOf(frame))));
}

bool EditActions::isMet(Need need) const
{
    const Selection& selection = m_workspace.selection();
    switch (need) {
    case Need::Undo: return m_editor.history().canUndo();
    case Need::Redo: return m_editor.history().canRedo();
    case Need::Anything: return selection.node || selection.value;
    case Need::Nodes: return selection.node.has_value();
    case Need::Frame: return selectedFrame() != nullptr;
    case Need::Branches: return selectedFrame() && selectedFrame()->op() == op::If;
    case Need::Value: return selectedValue().has_value();
    case Need::Model: break;
    }
    return m_workspace.graph() != nullptr;
}

void EditActions::refresh()
{
    for (const auto& [action, need] : m_actions)
        action->setEnabled(isMet(need));
    const auto brief = [this](const QString& text) {
        return withoutMnemonics(m_menu.fontMetrics().elidedText(text, Qt::ElideMiddle, 200));
    };
    m_undo->setText(tr("Undo %1").arg(brief(literalText(m_editor.history().undoLabel()))).trimmed());
    m_redo->setText(tr("Redo %1").arg(brief(literalText(m_editor.history().redoLabel()))).trimmed());
    const std::string_view kind = selectedFrame() ? selectedFrame()->op() : op::Call;
    m_inline->setText(kind == op::While            ? tr("Inline One Trip")
                      : kind == op::If             ? tr("Inline the Then Branch")
                      : kind == op::CustomGradient ? tr("Inline the Forward Block")
                                                   : tr("Inline the Block"));
    const std::optional<NodeId> id = frameInQuestion();
    const Node* frame = id ? m_workspace.graph()->node(*id) : nullptr;
    const QString subject = frame ? u'“' + brief(m_workspace.names().node(*frame)) + u'”' : tr("the Model");
    m_asText->setText(tr("Edit %1 as Text…").arg(subject));
    m_floatType->setTitle(tr("Float Type of %1").arg(subject));
}

} // namespace backstep::ui
