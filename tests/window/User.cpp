#include "tests/window/User.h"

#include "gpu/VulkanDevice.h"
#include "tests/support/devices/TestDevices.h"
#include "ui/canvas/GraphView.h"
#include "ui/inspector/SliceTable.h"
#include "ui/widgets/Dock.h"
#include "ui/window/Notices.h"
#include "ui/window/Workbench.h"

#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QSettings>
#include <QToolButton>
#include <QTreeWidget>

namespace backstep::test {
namespace {

[[maybe_unused]] const bool usesWidgets = [] {
    applicationFactory() = [](int& argc, char** argv) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        static const QTemporaryDir home;
        qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
        qputenv("XDG_DATA_HOME", home.path().toUtf8());
        qputenv("XDG_RUNTIME_DIR", home.path().toUtf8());
        auto application = std::make_unique<QApplication>(argc, argv);
        ui::setUpApplication();
        return application;
    };
    return true;
}();

} // namespace

QString windowModel(const QString& name)
{
    return BACKSTEP_TEST_DATA "/window/" + name + ".bir";
}

User::User(const QString& source, const QString& deviceName, std::vector<std::string> inputs)
{
    QSettings().clear();
    launch();
    m_window->start(source, {.inputs = {.assignments = std::move(inputs)}, .device = deviceName.toStdString()});
    settle();
}

void User::launch()
{
    m_firstWindow = std::make_unique<ui::MainWindow>(ui::DeviceFactory{
        .list = [] { return std::vector<ui::DeviceChoice>{{"cpu", "the host"}, {"vulkan", "the first adapter"}}; },
        .open =
            [](const std::string& name) {
                // The shared one must not be lost.
                return name == "vulkan:0" ? createVulkanDevice(device("cpu"))
                                          : device(name == "vulkan" ? "vulkan" : "cpu");
            }});
    m_firstWindow->resize(1400, 900);
    m_firstWindow->show();
    m_firstWindow->offerRecovery();
    turnTo();
}

GraphView& User::canvas()
{
    return m_window->workbench().canvas();
}

void User::turnTo(ui::MainWindow* other)
{
    m_window = other ? other : m_firstWindow.get();
    m_window->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(m_window));
}

void User::relaunch()
{
    m_window->close();
    launch();
}

void User::settle()
{
    const auto isSettled = [this] {
        return workspace().engine().isIdle() && m_window->files().isIdle() && !canvas().stage().isLayingOut();
    };
    do {
        if (!QTest::qWaitFor(isSettled, 120'000))
            qFatal("The engine is stuck");
        QCoreApplication::processEvents();
    } while (!isSettled());
}

QWidget& User::panel(const QString& dock)
{
    ui::Dock& wanted = m_window->workbench().dock(dock);
    for (ui::Dock* other : m_window->workbench().docks()) {
        auto* title = qobject_cast<ui::DockTitle*>(other->titleBarWidget());
        if (other != &wanted && !other->visibleRegion().isEmpty() && !title->tabRect(wanted).isEmpty())
            click(*title, title->tabRect(wanted).center());
    }
    if (wanted.visibleRegion().isEmpty())
        qFatal("The panel '%s' is not on show", qPrintable(dock));
    return wanted;
}

void User::pressAndGoOn(const QKeySequence& keys)
{
    QTest::keyClick(m_window->windowHandle(), keys[0].key(), keys[0].keyboardModifiers());
}

void User::press(const QKeySequence& keys, int times)
{
    for (int done = 0; done < times; ++done) {
        pressAndGoOn(keys);
        settle();
    }
}

void User::click(QWidget& widget, const QPoint& point)
{
    // Through the window, so that a widget that is hidden or covered gets no click.
    const QPoint target = widget.mapTo(m_window, point.isNull() ? widget.rect().center() : point);
    QTest::mouseClick(m_window->windowHandle(), Qt::LeftButton, {}, target);
    settle();
}

void User::clickButton(const QString& name, const QString& dock)
{
    click(find<QToolButton>(name, dock));
}

void User::clickRow(QTreeWidget& list, int row, int column)
{
    click(*list.viewport(), list.visualRect(list.model()->index(row, column)).center());
}

void User::clickOnCanvas(const std::string& nodeName)
{
    canvas().camera().fit();
    click(*canvas().viewport(), canvas().nodeRect(nodeId(nodeName)).center());
}

void User::enter(QLineEdit& field, const QString& text)
{
    click(field);
    field.selectAll();
    QTest::keyClicks(&field, text);
    press(Qt::Key_Return);
}

void User::type(const QString& text)
{
    for (const QChar character : text)
        QTest::keyClick(QGuiApplication::focusWindow(), character.toLatin1());
    QTest::keyClick(QGuiApplication::focusWindow(), Qt::Key_Return);
    settle();
}

void User::search(const QString& text)
{
    press({"Ctrl+K"});
    type(text);
}

void User::setProperty(const QString& name, const QString& text)
{
    enter(find<QLineEdit>(name, "inspector"), text);
}

void User::answerPrompt(const QString& button)
{
    for (QAbstractButton* each : find<QMessageBox>().buttons()) {
        if (each->text().remove('&') == button)
            QTest::mouseClick(each, Qt::LeftButton);
    }
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    m_window->activateWindow();
    settle();
}

std::vector<double> User::gradientOf(const std::string& input)
{
    press({"F5"});
    clickRow(find<QTreeWidget>({}, "parameters"), graph().findValue(input)->position());
    clickButton("showGradient", "inspector");
    return inspected();
}

void User::command(const QString& line)
{
    enter(find<QLineEdit>({}, "console"), line);
}

void User::choose(const QString& chooser, const QString& text, const QString& dock)
{
    auto& button = find<QToolButton>(chooser, dock);
    // The button's menu has an event loop of its own.
    QTimer::singleShot(0, &button, [menu = button.menu(), text] {
        for (QAction* action : menu->actions()) {
            if (action->text().trimmed().startsWith(text) && menu->isVisible())
                QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(action).center());
        }
        menu->close();
    });
    QTest::mouseClick(&button, Qt::LeftButton);
    // With no window manager, nothing gives the focus back.
    turnTo(m_window);
    settle();
}

QString User::answerFileDialog(const QString& name)
{
    auto* field = find<QFileDialog>().findChild<QLineEdit*>("fileNameEdit");
    field->setText(path(name));
    QTest::keyClick(field, Qt::Key_Return);
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    m_window->activateWindow();
    settle();
    return path(name);
}

void User::drop(const QStringList& paths)
{
    QList<QUrl> urls;
    for (const QString& each : paths)
        urls.append(QUrl::fromLocalFile(each));
    QMimeData dragged;
    dragged.setUrls(urls);
    drop(dragged, *m_window, m_window->rect().center());
}

void User::pointAt(const QPoint& point)
{
    QTest::mouseMove(m_window->windowHandle(), canvas().viewport()->mapTo(m_window, point));
}

void User::drag(const QPoint& from, const QPoint& to)
{
    QTest::mousePress(m_window->windowHandle(), Qt::LeftButton, {}, canvas().viewport()->mapTo(m_window, from));
    pointAt((from + to) / 2);
    pointAt(to);
    QTest::mouseRelease(m_window->windowHandle(), Qt::LeftButton, {}, canvas().viewport()->mapTo(m_window, to));
    settle();
}

void User::drop(const QMimeData& dragged, QWidget& widget, const QPoint& point)
{
    const QPoint target = widget.mapTo(m_window, point);
    QDragEnterEvent entering(target, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QDropEvent dropping(target, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QCoreApplication::sendEvent(m_window->windowHandle(), &entering);
    QCoreApplication::sendEvent(m_window->windowHandle(), &dropping);
    settle();
}

NodeId User::nodeId(const std::string& name)
{
    return workspace().graph()->findNode(name)->id();
}

ValueId User::valueId(const std::string& name)
{
    // A predicate's inputs have the same names in graph text, and it is the body's that are meant.
    ValueId id = workspace().graph()->findValue(name)->id();
    const Value& value = *workspace().graph()->value(id);
    if (const Node* owner = value.node()->block()->owner(); owner && value.isBlockInput())
        id = owner->blocks().back()->inputs().at(value.position())->id();
    return id;
}

QString User::place()
{
    const Place here = placeOf(*workspace().graph(), workspace().snapshot()->position);
    QStringList trips;
    for (const std::int64_t trip : here.trips())
        trips.append(QString::number(trip));
    const QStringList parts{here.pass == Pass::Forward ? "forward" : "backward", trips.join(','),
                            here.node ? QString::fromStdString(here.node->name()) : QString()};
    return parts.join(' ').simplified();
}

QString User::status()
{
    return find<QLabel>("position").text().simplified();
}

QString User::notice(const QString& bar)
{
    const auto& found = find<ui::NoticeBar>(bar);
    return found.isVisible() ? found.message() : QString();
}

std::vector<double> User::inspected()
{
    const auto& table = find<ui::SliceTable>();
    std::vector<double> cells;
    for (int row = 0; row < table.model()->rowCount() && table.isVisible(); ++row) {
        for (int column = 0; column < table.model()->columnCount(); ++column) {
            if (const QVariant cell = table.model()->index(row, column).data(Qt::UserRole); cell.isValid())
                cells.push_back(cell.toDouble());
        }
    }
    return cells;
}

} // namespace backstep::test
