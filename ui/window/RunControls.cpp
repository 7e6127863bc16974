#include "ui/window/RunControls.h"

#include "core/project/FloatMode.h"
#include "core/project/editing/Edits.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"

#include <QMenu>
#include <QToolBar>

namespace backstep::ui {
namespace {

struct MotionEntry {
    Motion motion;
    const char* name;
    const char* text;
    const char* label;
    const char* reverseText;
    const char* reverseLabel;
    /// With Ctrl, in reverse.
    const char* keys;
};

constexpr std::array<MotionEntry, 5> motionEntries{{
    {Motion::Step, "step", "Step Into", "Step", "Reverse Step Into", "Back", "F11"},
    {Motion::Next, "over", "Step Over", "Over", "Reverse Step Over", "", "F10"},
    {Motion::Finish, "out", "Step Out", "Out", "Reverse Step Out", "", "Shift+F11"},
    {Motion::Trip, "trip", "Next Trip", "Trip", "Previous Trip", "", "F8"},
    {Motion::Continue, "continue", "Continue", "Continue", "Reverse Continue", "Reverse", "F5"},
}};

} // namespace

RunControls::RunControls(Editor& editor, QMenu& menu, QToolBar& toolBar)
    : QObject(&menu), m_editor(editor), m_workspace(editor.workspace()), m_menu(menu), m_toolBar(toolBar)
{
    QAction* restart =
        add("restart", tr("Restart"), {"Ctrl+Shift+F5"}, Need::Run, [this] { m_workspace.debugger().restart(); });
    restart->setIcon(themedIcon("restart"));
    addButton(restart);
    add("rerun", tr("Rerun to the Position Before the Edit"), {"F7"}, Need::FormerRun,
        [this] { m_workspace.debugger().rerun(); });
    m_pause = add("pause", tr("Pause"), {"F6"}, Need::Work, [this] { m_workspace.worker().pause(); });
    m_pause->setIcon(themedIcon("pause"));
    addMotions();

    add("runTo", tr("Run to Selected Node"), {"F4"}, Need::Node,
        [this] { m_workspace.debugger().runTo(targetNode()->id()); });
    add("breakpoint", tr("Toggle Breakpoint"), {"F9"}, Need::Node,
        [this] { m_workspace.debugger().toggleBreakpoint(targetNode()->id()); });
    add("watch", tr("Toggle Watch"), {"Shift+F9"}, Need::Value,
        [this] { m_workspace.debugger().toggleWatch(targetValue().value_or(0)); });
    m_menu.addSeparator();
    QAction* diagnose =
        add("diagnose", tr("Diagnose"), {"Ctrl+D"}, Need::Run, [this] { m_workspace.analyses().diagnose(); });
    add("checkGradient", tr("Check the Gradient"), {"Ctrl+Shift+C"}, Need::Run,
        [this] { m_workspace.analyses().checkGradients(); });
    add("profile", tr("Measure the Profile"), {}, Need::Run, [this] { m_workspace.analyses().profile(); });
    m_toolBar.addSeparator();
    addButton(diagnose, tr("Diagnose"), "primary");
    m_toolBar.addSeparator();
    addChoosers();

    for (const auto changed : {&Workspace::documentChanged, &Workspace::preparationChanged, &Workspace::stateChanged,
                               &Workspace::selectionChanged})
        connect(&m_workspace, changed, this, &RunControls::refresh);
    connect(&m_workspace.engine(), &Engine::activityChanged, this, &RunControls::refresh);
    connect(&m_workspace.engine(), &Engine::idleChanged, this, &RunControls::refresh);
    refresh();
}

QAction* RunControls::add(const QString& name, const QString& text, const QKeySequence& keys, Need need,
                          const std::function<void()>& act)
{
    QAction* action = m_menu.addAction(text, keys, this, act);
    action->setObjectName(name);
    action->setToolTip(text + "  (" + keys.toString(QKeySequence::NativeText) + ')');
    m_actions.emplace_back(action, need);
    return action;
}

void RunControls::addMotions()
{
    const auto addAll = [this](Direction direction) {
        const bool isReverse = direction == Direction::Reverse;
        QList<QAction*> actions;
        m_menu.addSeparator();
        for (const MotionEntry& entry : motionEntries) {
            actions.append(
                add(QString(isReverse ? "reverse-" : "") + entry.name, tr(isReverse ? entry.reverseText : entry.text),
                    QString(isReverse ? "Ctrl+" : "") + entry.keys, isReverse ? Need::Past : Need::Future,
                    [this, motion = entry.motion, direction] { m_workspace.debugger().move(motion, direction); }));
            actions.back()->setIcon(isReverse ? mirroredIcon(entry.name) : themedIcon(entry.name));
        }
        return actions;
    };
    const QList<QAction*> onward = addAll(Direction::Onward);
    const QList<QAction*> reverse = addAll(Direction::Reverse);
    m_menu.addSeparator();

    // The buttons mirror each other around the middle.
    for (qsizetype index = reverse.size() - 1; index >= 0; --index)
        addButton(reverse[index], tr(motionEntries.at(index).reverseLabel));
    m_toolBar.addSeparator();
    for (qsizetype index = 0; index < onward.size(); ++index)
        m_playButton = addButton(onward[index], tr(motionEntries.at(index).label));
    m_continue = onward.back();
    m_playButton->setMinimumWidth(98);
}

QToolButton* RunControls::addButton(QAction* action, const QString& label, const char* role)
{
    QToolButton* button = makeButton({}, role);
    if (!label.isEmpty()) {
        action->setIconText(label);
        button->setToolButtonStyle(action->icon().isNull() ? Qt::ToolButtonTextOnly : Qt::ToolButtonTextBesideIcon);
    }
    button->setDefaultAction(action);
    button->setObjectName(action->objectName());
    button->setFocusPolicy(Qt::NoFocus);
    button->setFixedHeight(28);
    m_toolBar.addWidget(button);
    return button;
}

void RunControls::addChoosers()
{
    m_loss = makeChooser([this](QMenu& menu) { fillLossMenu(menu); });
    m_loss->setObjectName("lossChooser");
    m_loss->setToolTip(tr("The value whose sum is differentiated"));
    m_device = makeChooser([this](QMenu& menu) { fillDeviceMenu(menu); });
    m_device->setObjectName("deviceChooser");
    m_device->setToolTip(tr("Where the model runs. Breakpoints, watches and the position are kept."));
    m_toolBar.addWidget(m_loss);
    m_toolBar.addWidget(m_device);
}

const Value* RunControls::loss() const
{
    const Graph* graph = m_workspace.graph();
    const std::string& name = m_editor.project().options.loss;
    if (!graph || !name.empty())
        return graph ? graph->findValue(name) : nullptr;
    return graph->root()->outputs().empty() ? nullptr : graph->root()->outputs().front();
}

void RunControls::fillLossMenu(QMenu& menu)
{
    const Graph& graph = *m_workspace.graph();
    std::vector<const Value*> candidates(graph.root()->outputs().begin(), graph.root()->outputs().end());
    candidates.push_back(loss());
    if (targetValue())
        candidates.push_back(graph.value(*targetValue()));
    const Inference* inference = m_workspace.preparation().inference.get();
    std::set<const Value*> listed;
    for (const Value* value : candidates) {
        if (!value || !value->node() || value->node()->block() != graph.root() || !listed.insert(value).second)
            continue;
        const Type& type = inference ? inference->types.at(value->id()) : value->type();
        const QString name = QString::fromStdString(value->name());
        addMenuChoice(menu, name + "   " + QString::fromStdString(type.toString()), value == loss(),
                      [this, name] { m_editor.setLoss(name); });
        menu.actions().back()->setEnabled(isFloat(type.dtype.value_or(DType::Float32)));
    }
    menu.addSeparator();
    menu.addAction(tr("Select a value outside all loops to offer it here"))->setEnabled(false);
}

void RunControls::fillDeviceMenu(QMenu& menu)
{
    const RunTarget current = RunTarget::parseSaved(m_editor.project().device);
    const auto choose = [this](const RunTarget& target) {
        return [this, name = QString::fromStdString(target.name())] { m_editor.setDevice(name); };
    };
    for (const DeviceChoice& device : m_workspace.worker().devices()) {
        addMenuChoice(menu, device.name + "   " + device.description, device.name == m_workspace.preparation().device,
                      choose({device.name.toStdString(), current.floats}));
    }
    menu.addSeparator();
    addMenuChoice(menu, tr("The model's own float types"), !current.floats, choose({current.device}));
    for (const FloatMode& mode : FloatMode::all())
        addMenuChoice(menu, QString::fromStdString(mode.name()), mode == current.floats,
                      choose({current.device, mode}));
    menu.addSeparator();
    addLossScales(*menu.addMenu(tr("Loss scale")));
}

void RunControls::addLossScales(QMenu& menu)
{
    const double current = m_editor.project().options.lossScale;
    for (const double scale : std::set{1.0, 0x1p4, 0x1p8, 0x1p10, 0x1p12, 0x1p14, 0x1p16, 0x1p20, 0x1p24, current}) {
        addMenuChoice(menu, QString::number(scale, 'g', 10), scale == current, [this, scale] {
            RunOptions options = m_editor.project().options;
            options.lossScale = scale;
            m_editor.attempt(edits::setRunOptions(std::move(options)));
        });
    }
}

const Node* RunControls::targetNode() const
{
    const Selection& selection = m_workspace.selection();
    if (selection.node)
        return m_workspace.graph()->node(*selection.node);
    const Value* value = selection.value ? m_workspace.graph()->value(*selection.value) : nullptr;
    return value && !value->isBlockInput() ? value->node() : m_workspace.currentNode();
}

std::optional<ValueId> RunControls::targetValue() const
{
    if (m_workspace.selection().value)
        return m_workspace.selection().value;
    const Node* node = targetNode();
    return node && !node->outputs().empty() ? std::optional(node->output()->id()) : std::nullopt;
}

bool RunControls::isMet(Need need) const
{
    const Snapshot* snapshot = m_workspace.snapshot();
    // While moves are on their way, the position on show is not the one that the next would start from.
    const bool mayMove = snapshot && m_workspace.engine().activity().isEmpty();
    switch (need) {
    case Need::Run: return snapshot != nullptr;
    case Need::FormerRun: return m_workspace.formerRun().has_value();
    case Need::Future: return mayMove && (!m_workspace.engine().isIdle() || snapshot->position != Position::end());
    case Need::Past: return mayMove && (!m_workspace.engine().isIdle() || snapshot->position != Position());
    case Need::Node: return snapshot && targetNode();
    case Need::Value: return snapshot && targetValue();
    case Need::Work: break;
    }
    return !m_workspace.engine().isIdle();
}

void RunControls::refresh()
{
    for (const auto& [action, need] : m_actions)
        action->setEnabled(isMet(need));
    QAction* play = m_workspace.engine().activity().isEmpty() ? m_continue : m_pause;
    if (QAction* former = m_playButton->defaultAction(); former != play) {
        m_playButton->removeAction(former);
        m_playButton->setDefaultAction(play);
    }
    const QString lossName = loss() && loss()->node() ? m_workspace.names().value(*loss()) : tr("none");
    const QString& device = m_workspace.preparation().device;
    m_loss->setText(
        tr("Loss  %1").arg(withoutMnemonics(m_loss->fontMetrics().elidedText(lossName, Qt::ElideMiddle, 90))));
    RunTarget target = RunTarget::parseSaved(m_editor.project().device);
    target.device = device.isEmpty() ? target.device : device.toStdString();
    const double scale = m_editor.project().options.lossScale;
    m_device->setText(tr("Device  %1").arg(QString::fromStdString(target.name())) +
                      (scale == 1 ? QString() : tr(", loss × %1").arg(scale, 0, 'g', 10)));
}

} // namespace backstep::ui
