#include "ui/window/MainWindow.h"

#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "ui/canvas/GraphView.h"
#include "ui/canvas/Render.h"
#include "ui/widgets/Dock.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/window/Notices.h"
#include "ui/window/RecentFiles.h"
#include "ui/window/RunControls.h"
#include "ui/window/SearchBox.h"
#include "ui/window/StartPage.h"
#include "ui/window/StatusBar.h"
#include "ui/window/Workbench.h"

#include <QActionGroup>
#include <QApplication>
#include <QBuffer>
#include <QDropEvent>
#include <QFileInfo>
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
    QApplication::setWindowIcon(themedIcon("trip", &Colors::accent));
    Theme::instance().setMode(static_cast<Theme::Mode>(std::clamp(QSettings().value("theme").toInt(), 0, 2)));
}

MainWindow::MainWindow(DeviceFactory devices)
    : m_workspace(std::make_unique<Workspace>(std::move(devices))),
      m_pages(new QStackedWidget),
      m_startPage(new StartPage),
      m_workbench(new Workbench(*m_workspace)),
      m_toolBar(addToolBar(tr("Run")))
{
    followTheme(*this);
    setWindowTitle("Backstep");
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::PreventContextMenu);
    m_pages->addWidget(m_startPage);
    m_pages->addWidget(m_workbench);
    auto* notices = new Notices(*m_workspace);
    setCentralWidget(new QWidget);
    QVBoxLayout* column = makeColumn(centralWidget());
    column->addWidget(notices);
    column->addWidget(m_pages, 1);
    setStatusBar(new StatusBar(*m_workspace));
    addFileMenu();
    addViewMenu();
    addRunMenuAndToolBar();
    addHelpMenu();
    for (QAction* action : m_modelActions)
        action->setEnabled(false);

    connect(notices, &Notices::loadRequested, this, &MainWindow::askForInputs);
    connect(m_startPage, &StartPage::browseRequested, this, &MainWindow::askForModel);
    connect(m_startPage, &StartPage::sourceChosen, this, [this](const QString& source) { open(source); });
    connect(m_workspace.get(), &Workspace::documentChanged, this, &MainWindow::showDocument);
    connect(m_workspace.get(), &Workspace::screenshotRequested, this, &MainWindow::saveScreenshot);
    connect(m_workspace.get(), &Workspace::quitRequested, this, &QWidget::close);
    if (!restoreGeometry(QSettings().value("geometry").toByteArray()))
        resize(QSize(1600, 960).boundedTo(screen()->availableSize() * 0.94));
}

MainWindow::~MainWindow()
{
    // The panels refer to the workspace, so they go before it, and not with QWidget's other children.
    delete takeCentralWidget();
}

void MainWindow::start(const QString& source, const Setup& setup)
{
    m_setup = {.inputs = {.seed = setup.inputs.seed}, .run = setup.run, .device = setup.device};
    m_setup.run.loss.clear();
    m_setup.run.withRespectTo.reset();
    if (!source.isEmpty())
        m_workspace->open(source, setup);
}

void MainWindow::open(const QString& source, const QStringList& inputFiles)
{
    Setup setup = m_setup;
    if (!m_workspace->preparation().device.isEmpty())
        setup.device = m_workspace->preparation().setup.device;
    for (const QString& file : inputFiles)
        setup.inputs.files.emplace_back(file.toStdString());
    m_workspace->open(source, setup);
}

void MainWindow::showDocument()
{
    const QString& source = m_workspace->document().source;
    const QFileInfo file(source);
    if (file.isAbsolute())
        addRecentFile(source);
    // Exporters call every file model.onnx, so the folder tells more.
    setWindowTitle((file.isAbsolute() ? source.section('/', -2) : source) + " – Backstep");
    for (QAction* action : m_modelActions)
        action->setEnabled(true);
    m_toolBar->show();
    layout()->activate();
    m_pages->setCurrentWidget(m_workbench);
    m_workbench->canvas().setFocus();
}

void MainWindow::addFileMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    menu->addAction(themedIcon("open"), tr("Open…"), QKeySequence::Open, this, &MainWindow::askForModel);
    QMenu* recent = menu->addMenu(tr("Open Recent"));
    const auto listRecent = [this, recent] {
        recent->clear();
        for (const QString& path : recentFiles())
            recent->addAction(withoutMnemonics(path), this, [this, path] { open(path); });
        recent->setEnabled(!recent->isEmpty());
    };
    listRecent();
    connect(m_workspace.get(), &Workspace::preparationChanged, this, listRecent);
    QMenu* examples = menu->addMenu(tr("Open Example"));
    for (const Example& example : listExamples()) {
        const QString source = QString::fromStdString(std::string(examplePrefix) + example.name);
        examples->addAction(QString::fromStdString(example.name), this, [this, source] { open(source); });
    }
    m_modelActions << menu->addAction(tr("Reload"), {"Ctrl+R"}, this, [this] {
        m_workspace->open(m_workspace->document().source, m_workspace->preparation().setup);
    });
    menu->addSeparator();
    m_modelActions << menu->addAction(tr("Load Inputs…"), {"Ctrl+I"}, this, &MainWindow::askForInputs);
    m_modelActions << menu->addAction(themedIcon("export"), tr("Export the Graph…"), this, &MainWindow::exportGraph);
    menu->addSeparator();
    menu->addAction(tr("Quit"), {"Ctrl+Q"}, this, &QWidget::close);
}

void MainWindow::addViewMenu()
{
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    GraphView* canvas = &m_workbench->canvas();
    menu->addAction(tr("Fit the Graph"), {"Ctrl+0"}, canvas, &GraphView::fit);
    menu->addAction(tr("Zoom In"), canvas, &GraphView::zoomIn)->setShortcuts({QKeySequence::ZoomIn, {"Ctrl+="}});
    menu->addAction(tr("Zoom Out"), QKeySequence::ZoomOut, canvas, &GraphView::zoomOut);
    menu->addAction(tr("Expand All"), canvas, &GraphView::expandAll);
    menu->addAction(tr("Collapse as at First"), canvas, &GraphView::resetExpansion);
    QAction* arithmetic = menu->addAction(tr("Show Shape Arithmetic"), canvas, &GraphView::setShapeArithmeticShown);
    arithmetic->setCheckable(true);
    connect(canvas, &GraphView::hiddenNodesChanged, arithmetic,
            [=] { arithmetic->setChecked(canvas->isShapeArithmeticShown()); });
    menu->addSeparator();
    menu->addAction(tr("Go to the Console"), {"Ctrl+L"}, this, [this] {
        m_workbench->dock("console").present();
        m_workbench->dock("console").widget()->setFocus();
    });
    QMenu* panels = menu->addMenu(tr("Panels"));
    for (Dock* dock : m_workbench->docks()) {
        QAction* toggle = panels->addAction(dock->windowTitle(), dock, [dock] {
            // One that is behind another comes to the front first.
            if (dock->visibleRegion().isEmpty())
                dock->present();
            else
                dock->hide();
        });
        toggle->setCheckable(true);
        connect(panels, &QMenu::aboutToShow, toggle, [=] { toggle->setChecked(!dock->visibleRegion().isEmpty()); });
    }
    menu->addAction(tr("Reset the Panels"), m_workbench, &Workbench::resetArrangement);
    m_modelActions << menu->actions();
    menu->addSeparator();
    addThemeMenu(*menu);
}

void MainWindow::addRunMenuAndToolBar()
{
    m_toolBar->setMovable(false);
    m_toolBar->setIconSize({16, 16});
    m_toolBar->hide();
    new RunControls(*m_workspace, *menuBar()->addMenu(tr("&Run")), *m_toolBar);
    auto* space = new QWidget;
    space->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    auto* row = new QHBoxLayout(space);
    row->setContentsMargins({});
    m_search = new SearchBox(*m_workspace, *menuBar(), *this);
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
        m_workspace->execute("help");
    });
    menu->addAction(tr("About Backstep"), this, [this] {
        QMessageBox::about(this, tr("About Backstep"),
                           tr("Backstep %1\n\nA time-travel debugger for tensor programs with loops.\n"
                              "Free software under the GNU GPL, version 3 or later.")
                               .arg(QApplication::applicationVersion()));
    });
}

void MainWindow::askForModel()
{
    askFileToOpen(this, tr("Open a model"), {tr("Models (*.onnx *.bir)"), tr("All files (*)")},
                  [this](const QString& path) { open(path); });
}

void MainWindow::askForInputs()
{
    askFileToOpen(this, tr("Load inputs"), {tr("Arrays (*.npz *.safetensors *.npy)")},
                  [this](const QString& path) { m_workspace->loadInputs(path); });
}

void MainWindow::exportGraph()
{
    const QStringList filters{tr("Drawing (*.svg)"), tr("Picture (*.png)"), tr("PDF (*.pdf)")};
    askFileToSave(this, tr("Export the graph"), filters, [this](const QString& path) {
        m_workspace->attempt([&] {
            renderGraph(m_workspace->document().graph, path,
                        {.inference = m_workspace->preparation().inference,
                         .snapshot = m_workspace->state().snapshot,
                         .showShapeArithmetic = m_workbench->canvas().isShapeArithmeticShown()});
        });
    });
}

void MainWindow::saveScreenshot(const QString& path)
{
    m_workspace->attempt([&] {
        QBuffer picture;
        if (!grab().save(&picture, QFileInfo(path).suffix().toUtf8().constData()))
            fail("{}: a screenshot is written as .png or .jpg", path.toStdString());
        writeFileAtomically(path.toStdString(), picture.data().toStdString());
    });
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    m_workspace->pause();
    QSettings().setValue("geometry", saveGeometry());
    m_workbench->saveArrangement();
    QMainWindow::closeEvent(event);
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
    QStringList models;
    QStringList arrays;
    for (const QString& path : localFilesOf(*event->mimeData()))
        (isArrayFile(path.toStdString()) ? arrays : models).append(path);
    if (models.size() > 1) {
        m_workspace->reportFailure(tr("Drop one model at a time."));
    } else if (!models.isEmpty()) {
        open(models.front(), arrays);
    } else if (!m_workspace->graph()) {
        m_workspace->reportFailure(tr("Those are inputs. Open a model first, or drop it together with them."));
    } else {
        for (const QString& path : arrays)
            m_workspace->loadInputs(path);
    }
}

} // namespace backstep::ui
