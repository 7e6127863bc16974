#include "ui/window/MainWindow.h"

#include "core/base/Files.h"
#include "ui/canvas/GraphView.h"
#include "ui/canvas/Render.h"
#include "ui/editing/EditActions.h"
#include "ui/files/FileMenu.h"
#include "ui/files/RecoveryBar.h"
#include "ui/training/TrainingPanel.h"
#include "ui/widgets/Dock.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/window/CanvasLink.h"
#include "ui/window/Notices.h"
#include "ui/window/RunControls.h"
#include "ui/window/SearchBox.h"
#include "ui/window/StartPage.h"
#include "ui/window/StatusBar.h"
#include "ui/window/Workbench.h"

#include <QActionGroup>
#include <QApplication>
#include <QBuffer>
#include <QCloseEvent>
#include <QDropEvent>
#include <QFileInfo>
#include <QKeyEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QToolBar>

namespace backstep::ui {
namespace {

QStringList localFilesOf(const QMimeData& dragged)
{
    QStringList paths;
    for (const QUrl& url : dragged.urls()) {
        if (url.isLocalFile())
            paths.append(url.toLocalFile());
    }
    return paths;
}

void addThemeMenu(QMenu& parent)
{
    QMenu* menu = parent.addMenu(QObject::tr("Theme"));
    auto* group = new QActionGroup(menu);
    const std::initializer_list<std::pair<Theme::Mode, QString>> modes = {
        {Theme::Mode::System, QObject::tr("As the System")},
        {Theme::Mode::Light, QObject::tr("Light Theme")},
        {Theme::Mode::Dark, QObject::tr("Dark Theme")},
    };
    for (const auto& entry : modes) {
        addMenuChoice(*menu, entry.second, Theme::instance().mode() == entry.first, [mode = entry.first] {
            Theme::instance().setMode(mode);
            QSettings().setValue("theme", static_cast<int>(mode));
        });
        group->addAction(menu->actions().back());
    }
}

} // namespace

void setUpApplication()
{
    QApplication::setOrganizationName("backstep");
    QApplication::setApplicationName("backstep");
    QApplication::setDesktopFileName("backstep");
    QApplication::setStyle("Fusion");
    QApplication::setFont(Theme::font());
    QApplication::setWindowIcon(QIcon(":/icons/backstep.svg"));
    Theme::instance().setMode(static_cast<Theme::Mode>(std::clamp(QSettings().value("theme").toInt(), 0, 2)));
}

MainWindow::MainWindow(DeviceFactory devices)
    : m_devices(std::move(devices)),
      m_workspace(m_devices),
      m_editor(m_workspace),
      m_files(m_editor, *this),
      m_recovery(new RecoveryBar(m_files)),
      m_pages(new QStackedWidget),
      m_startPage(new StartPage),
      m_workbench(new Workbench(m_editor)),
      m_toolBar(addToolBar(tr("Run")))
{
    followTheme(*this);
    setWindowTitle("Backstep");
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::PreventContextMenu);
    m_pages->addWidget(m_startPage);
    m_pages->addWidget(m_workbench);
    auto* notices = new Notices(m_editor);
    setCentralWidget(new QWidget);
    makeColumn(centralWidget(), {}, 0, {m_recovery, notices})->addWidget(m_pages, 1);
    setStatusBar(new StatusBar(m_workspace));
    addFileAndEditMenus();
    addViewMenu();
    addRunMenuAndToolBar();
    addHelpMenu();
    for (QAction* action : m_modelActions)
        action->setEnabled(false);
    m_startPage->setFocus();

    connect(notices, &Notices::loadRequested, m_fileMenu, &FileMenu::askForInputs);
    connect(&m_files, &ProjectFiles::written, notices, &Notices::showWritten);
    connect(m_startPage, &StartPage::createRequested, m_fileMenu, &FileMenu::create);
    connect(m_startPage, &StartPage::browseRequested, m_fileMenu, &FileMenu::askForModel);
    connect(m_startPage, &StartPage::sourceChosen, this, [this](const QString& source) { m_fileMenu->open(source); });
    connect(&m_editor, &Editor::begun, this, &MainWindow::showWorkbench);
    connect(&m_editor, &Editor::changed, this, &MainWindow::showTitle);
    connect(&m_workspace.debugger(), &Debugger::screenshotRequested, this, &MainWindow::saveScreenshot);
    connect(&m_workspace.debugger(), &Debugger::quitRequested, this, &QWidget::close);
    if (!restoreGeometry(QSettings().value("geometry").toByteArray()))
        resize(QSize(1600, 960).boundedTo(screen()->availableSize() - QSize(4, 32)));
}

MainWindow::~MainWindow()
{
    // The panels refer to the workspace, so they go before it, and not with QWidget's other children.
    delete takeCentralWidget();
}

void MainWindow::start(const QString& source, const Setup& setup, const RunOptions& defaults)
{
    m_defaults = defaults;
    m_fileMenu->setDefaults(defaults, setup.device);
    if (!source.isEmpty())
        m_files.open(source, setup);
}

void MainWindow::offerRecovery()
{
    m_recovery->offer();
}

MainWindow& MainWindow::openWindow()
{
    auto* other = new MainWindow(m_devices);
    other->setAttribute(Qt::WA_DeleteOnClose);
    other->start({}, {.device = m_editor.project().device}, m_defaults);
    other->setGeometry(geometry().translated(32, 32));
    other->show();
    return *other;
}

void MainWindow::showWorkbench()
{
    for (QAction* action : m_modelActions)
        action->setEnabled(true);
    m_toolBar->show();
    layout()->activate();
    m_pages->setCurrentWidget(m_workbench);
    m_workbench->canvas().setFocus();
}

void MainWindow::showTitle()
{
    // Qt shows a doubled placeholder as text.
    setWindowTitle(m_files.title().replace("[*]", "[*][*]") + "[*] – Backstep");
    setWindowModified(m_editor.isModified());
}

void MainWindow::addFileAndEditMenus()
{
    m_fileMenu = new FileMenu(m_editor, m_files, *menuBar()->addMenu(tr("&File")));
    connect(m_fileMenu, &FileMenu::windowRequested, this, [this] { openWindow(); });
    connect(m_fileMenu, &FileMenu::pictureRequested, this, &MainWindow::exportPicture);
    auto* actions = new EditActions(m_editor, m_workbench->canvas(), *menuBar()->addMenu(tr("&Edit")));
    actions->lendKeysTo(m_workbench->dock("outline"));
    connect(actions, &EditActions::extracted, this,
            [this](const Project& project) { openWindow().editor().begin({.project = project}, true); });
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    GraphView* canvas = &m_workbench->canvas();
    menu->addAction(tr("Fit the Graph"), {"Ctrl+0"}, canvas, [=] { canvas->camera().fit(); });
    menu->addAction(tr("Zoom In"), canvas, [=] { canvas->camera().zoomIn(); })
        ->setShortcuts({QKeySequence::ZoomIn, {"Ctrl+="}});
    menu->addAction(tr("Zoom Out"), QKeySequence::ZoomOut, canvas, [=] { canvas->camera().zoomOut(); });
    menu->addAction(tr("Expand All"), canvas, [=] { canvas->expander().expandAll(); });
    menu->addAction(tr("Collapse as at First"), canvas, [=] { canvas->expander().resetExpansion(); });
    QAction* arithmetic = menu->addAction(tr("Show Shape Arithmetic"), canvas,
                                          [=](bool shown) { canvas->expander().setShapeArithmeticShown(shown); });
    arithmetic->setCheckable(true);
    connect(canvas, &GraphView::hiddenNodesChanged, arithmetic,
            [=] { arithmetic->setChecked(canvas->expander().isShapeArithmeticShown()); });
    linkFusion(*menu->addAction(tr("Show Fusion")), *canvas, m_workspace);
    menu->addSeparator();
    addPanelMenus(*menu);
    m_modelActions << menu->actions();
    menu->addSeparator();
    addThemeMenu(*menu);
}

void MainWindow::addPanelMenus(QMenu& view)
{
    const QMap<QString, QKeySequence> keys{
        {"outline", {"Ctrl+2"}}, {"findings", {"Ctrl+3"}}, {"inspector", {"Ctrl+4"}}, {"console", {"Ctrl+L"}}};
    QMenu* places = view.addMenu(tr("Go To"));
    places->addAction(tr("Canvas"), {"Ctrl+1"}, this, [this] { m_workbench->canvas().setFocus(); });
    QMenu* panels = view.addMenu(tr("Panels"));
    for (Dock* dock : m_workbench->docks()) {
        places->addAction(dock->windowTitle(), keys.value(dock->objectName()), dock, &Dock::enter);
        QAction* toggle = panels->addAction(dock->windowTitle(), dock, [dock] {
            // A panel that is behind another tab is raised, and only a visible one is hidden.
            if (dock->visibleRegion().isEmpty())
                dock->present();
            else
                dock->hide();
        });
        toggle->setCheckable(true);
        connect(panels, &QMenu::aboutToShow, toggle, [=] { toggle->setChecked(!dock->visibleRegion().isEmpty()); });
    }
    view.addAction(tr("Reset the Panels"), m_workbench, &Workbench::resetArrangement);
    m_modelActions << places->actions();
}

void MainWindow::addRunMenuAndToolBar()
{
    m_toolBar->setMovable(false);
    m_toolBar->setIconSize({16, 16});
    m_toolBar->hide();
    QMenu* menu = menuBar()->addMenu(tr("&Run"));
    new RunControls(m_editor, *menu, *m_toolBar);
    menu->addSeparator();
    m_modelActions << menu->addAction(tr("Train or Pause Training"), {"Ctrl+T"}, this, [this] {
        m_workbench->dock("training").present();
        m_workbench->findChild<TrainingPanel*>()->toggle();
    });
    auto* space = new QWidget;
    space->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    auto* row = new QHBoxLayout(space);
    row->setContentsMargins({});
    m_search = new SearchBox(m_workspace, *menuBar(), *this);
    connect(m_search, &SearchBox::left, this, [this] { m_workbench->canvas().setFocus(); });
    m_search->setMinimumWidth(60);
    m_search->setMaximumWidth(280);
    row->addStretch();
    row->addWidget(m_search, 1);
    m_toolBar->addWidget(space);
}

void MainWindow::addHelpMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&Help"));
    m_modelActions << menu->addAction(themedIcon("search"), tr("Find a Node or Command"), this, [this] {
        m_search->setFocus();
        m_search->selectAll();
    });
    m_modelActions.back()->setShortcuts({{"Ctrl+K"}, QKeySequence::Find});
    m_modelActions << menu->addAction(tr("The Console's Commands"), {"F1"}, this, [this] {
        m_workbench->dock("console").present();
        m_workspace.debugger().execute("help");
    });
    menu->addAction(tr("About Backstep"), this, [this] {
        QMessageBox::about(this, tr("About Backstep"),
                           tr("Backstep %1\n\nA time-travel debugger for tensor programs with loops.\n"
                              "Free software under the GNU GPL, version 3 or later.")
                               .arg(QApplication::applicationVersion()));
    });
}

void MainWindow::exportPicture()
{
    const QStringList filters{tr("Drawing (*.svg)"), tr("Picture (*.png)"), tr("PDF (*.pdf)")};
    askFileToSave(this, tr("Export the graph"), filters, [this](const QString& path) {
        m_workspace.attempt([&] {
            renderGraph(m_workspace.document().graph, path,
                        {.inference = m_workspace.preparation().inference,
                         .snapshot = m_workspace.state().snapshot,
                         .showShapeArithmetic = m_workbench->canvas().expander().isShapeArithmeticShown()});
        });
    });
}

void MainWindow::saveScreenshot(const QString& path)
{
    // A panel that has just changed is laid out one level of widgets at a time.
    constexpr int deepestWidget = 8;
    for (int level = 0; level < deepestWidget; ++level)
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    m_workspace.attempt([&] {
        QBuffer picture;
        if (!grab().save(&picture, QFileInfo(path).suffix().toUtf8().constData()))
            fail("{}: a screenshot is written as .png or .jpg", path.toStdString());
        writeFileAtomically(path.toStdString(), picture.data().toStdString());
    });
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    m_files.finishTyping();
    if (m_editor.isModified() && !std::exchange(m_mayClose, false)) {
        event->ignore();
        m_files.whenWorkIsSafe([this] {
            m_mayClose = true;
            close();
        });
        return;
    }
    m_files.finish();
    m_workspace.worker().pause();
    QSettings().setValue("geometry", saveGeometry());
    m_workbench->saveArrangement();
    QMainWindow::closeEvent(event);
}

/// A key comes here if the widget that has the focus has no use for it.
void MainWindow::keyPressEvent(QKeyEvent* event)
{
    auto* button = qobject_cast<QAbstractButton*>(focusWidget());
    if (button && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter))
        button->click();
    else if (event->key() == Qt::Key_Escape && m_workbench->isVisible())
        m_workbench->canvas().setFocus();
    else
        QMainWindow::keyPressEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    event->setAccepted(!localFilesOf(*event->mimeData()).isEmpty());
    m_startPage->setDragOver(event->isAccepted());
}

void MainWindow::dragLeaveEvent(QDragLeaveEvent* /*event*/)
{
    m_startPage->setDragOver(false);
}

void MainWindow::dropEvent(QDropEvent* event)
{
    m_startPage->setDragOver(false);
    m_fileMenu->drop(localFilesOf(*event->mimeData()));
}

} // namespace backstep::ui
