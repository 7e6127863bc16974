#include "ui/widgets/Dock.h"

#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"

#include <QApplication>
#include <QBoxLayout>
#include <QMainWindow>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollArea>

namespace backstep::ui {
namespace {

constexpr int dockTitleHeight = 34;
constexpr int dockTabPadding = 7;

} // namespace

DockTitle::DockTitle(Dock& dock) : m_dock(dock)
{
    setLayout(makeRow({nullptr}, {0, 3, 8, 3}, 2));
    connect(qApp, &QApplication::focusChanged, this, qOverload<>(&QWidget::update));
}

bool DockTitle::isBeside() const
{
    return m_dock.features().testFlag(QDockWidget::DockWidgetVerticalTitleBar);
}

std::vector<DockTitle::Tab> DockTitle::tabs() const
{
    const auto* window = qobject_cast<QMainWindow*>(m_dock.parentWidget());
    const QList<QDockWidget*> neighbours = window->tabifiedDockWidgets(&m_dock);
    const QFontMetrics metrics(Theme::font(13, QFont::DemiBold));
    std::vector<Tab> result;
    QPoint corner(dockTabPadding, 0);
    // Raising a dock reorders the window's children, so the order of tabs comes from elsewhere.
    QList<QDockWidget*> docks = neighbours;
    docks.append(&m_dock);
    std::ranges::sort(docks, {}, [](const QDockWidget* dock) { return dock->property("order").toInt(); });
    for (QDockWidget* dock : docks) {
        if (dock->isHidden() && dock != &m_dock)
            continue;
        const QSize size(metrics.horizontalAdvance(dock->windowTitle()) + 2 * dockTabPadding, dockTitleHeight);
        result.push_back({dock, QRect(corner, size)});
        corner += isBeside() ? QPoint(0, size.height()) : QPoint(size.width(), 0);
    }
    return result;
}

QRect DockTitle::tabRect(const QDockWidget& dock) const
{
    const std::vector<Tab> all = tabs();
    const auto found = std::ranges::find(all, &dock, &Tab::dock);
    return found == all.end() ? QRect() : found->rect;
}

QSize DockTitle::sizeHint() const
{
    return {84, dockTitleHeight};
}

QSize DockTitle::minimumSizeHint() const
{
    return sizeHint();
}

void DockTitle::paintEvent(QPaintEvent* /*event*/)
{
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.fillRect(rect(), colors.panel);
    for (const Tab& tab : tabs()) {
        const bool isCurrent = tab.dock == &m_dock;
        painter.setFont(Theme::font(13, isCurrent ? QFont::DemiBold : QFont::Normal));
        painter.setPen(isCurrent ? colors.text : colors.mutedText);
        painter.drawText(tab.rect, Qt::AlignCenter, tab.dock->windowTitle());
        if (isCurrent && m_dock.isAncestorOf(QApplication::focusWidget())) {
            painter.fillRect(tab.rect.left() + dockTabPadding, tab.rect.bottom() - 6,
                             tab.rect.width() - 2 * dockTabPadding, 2, colors.accent);
        }
    }
}

void DockTitle::mousePressEvent(QMouseEvent* event)
{
    for (const Tab& tab : tabs()) {
        if (tab.dock != &m_dock && tab.rect.contains(event->pos())) {
            tab.dock->raise();
            return;
        }
    }
    event->ignore(); // The dock takes it as the start of a drag.
}

Dock::Dock(const QString& name, const QString& title, QWidget* panel, QWidget* parent) : QDockWidget(title, parent)
{
    setObjectName(name);
    setProperty("order", parent->findChildren<Dock*>(Qt::FindDirectChildrenOnly).size());
    setWidget(panel);
    setTitleBarWidget(new DockTitle(*this));
    connect(this, &QDockWidget::visibilityChanged, this, [parent] {
        for (const Dock* dock : parent->findChildren<Dock*>(Qt::FindDirectChildrenOnly))
            dock->titleBarWidget()->update();
    });
}

void Dock::addControl(QWidget* control)
{
    titleBarWidget()->layout()->addWidget(control);
}

void Dock::present()
{
    show();
    raise();
}

void Dock::enter()
{
    present();
    QList<QWidget*> controls = widget()->findChildren<QWidget*>();
    controls.removeIf([this](const QWidget* control) {
        return !control->isVisibleTo(this) || !control->isEnabled() || (control->focusPolicy() & Qt::TabFocus) == 0;
    });
    std::ranges::stable_partition(controls,
                                  [](const QWidget* control) { return !qobject_cast<const QScrollArea*>(control); });
    (widget()->focusProxy() || controls.isEmpty() ? widget() : controls.front())->setFocus(Qt::ShortcutFocusReason);
}

} // namespace backstep::ui
