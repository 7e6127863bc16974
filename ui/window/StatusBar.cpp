#include "ui/window/StatusBar.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QProgressBar>

namespace backstep::ui {

StatusBar::StatusBar(Workspace& workspace)
    : m_workspace(workspace),
      m_position(new ElidedLabel("muted")),
      m_progress(new QProgressBar),
      m_cancel(makeButton(tr("Stop"), "link")),
      m_history(makeLabel({}, "muted"))
{
    setSizeGripEnabled(false);
    setFixedHeight(26);
    setContentsMargins(10, 0, 10, 0);
    m_position->setObjectName("position");
    m_cancel->setObjectName("cancel");
    m_progress->setRange(0, 0);
    m_progress->setFixedWidth(120);
    m_history->setMinimumWidth(190);
    m_history->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    addPermanentWidget(m_position, 1);
    addPermanentWidget(m_progress);
    addPermanentWidget(m_cancel);
    addPermanentWidget(m_history);
    connect(m_cancel, &QToolButton::clicked, &workspace.worker(), &SessionWorker::pause);
    connect(&workspace, &Workspace::stateChanged, this, &StatusBar::refresh);
    connect(&workspace.engine(), &Engine::activityChanged, this, &StatusBar::refresh);
    refresh();
}

QString StatusBar::describeStop() const
{
    const Snapshot& snapshot = *m_workspace.snapshot();
    if (m_workspace.state().isUnderWay)
        return tr("Running");
    if (snapshot.stop.reason == StopReason::Failed)
        return tr("Failed");
    if (snapshot.stop.reason == StopReason::Runaway)
        return tr("Runaway loop");
    if (snapshot.stop.reason == StopReason::Breakpoint &&
        m_workspace.state().breakpoints.contains(snapshot.stop.breakpoint))
        return tr("Breakpoint %1").arg(snapshot.stop.breakpoint);
    if (snapshot.position == Position::end())
        return tr("Finished");
    return snapshot.position == Position() ? tr("At the start") : tr("Paused");
}

QString StatusBar::describeNextStep() const
{
    const Inference* inference = m_workspace.preparation().inference.get();
    if (inference && !inference->problems.empty())
        return "  ·  " + tr("%1 in the graph").arg(formatCount(countOf(inference->problems), tr("problem")));
    if (m_workspace.formerRun() && m_workspace.snapshot()->position == Position())
        return "  ·  " + tr("F7 reruns to where you were");
    return {};
}

void StatusBar::refresh()
{
    const QString& activity = m_workspace.engine().activity();
    m_progress->setVisible(!activity.isEmpty());
    m_cancel->setVisible(!activity.isEmpty());
    const Snapshot* snapshot = m_workspace.snapshot();
    if (!snapshot) {
        m_position->setText(activity);
        m_history->clear();
        return;
    }
    m_position->setText((activity.isEmpty() ? describeStop() : activity) + "  ·  " +
                        describePosition(*m_workspace.graph(), m_workspace.names(), snapshot->position) +
                        describeNextStep());
    m_history->setText(
        tr("history %1 of %2").arg(formatBytes(snapshot->historyBytes), formatBytes(snapshot->historyBudget)));
}

} // namespace backstep::ui
