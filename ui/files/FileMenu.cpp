#include "ui/files/FileMenu.h"

#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"
#include "ui/files/ProjectFiles.h"
#include "ui/files/RecentFiles.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Widgets.h"

#include <QApplication>
#include <QMenu>

namespace backstep::ui {

FileMenu::FileMenu(Editor& editor, ProjectFiles& files, QMenu& menu)
    : QObject(&menu), m_editor(editor), m_files(files), m_menu(menu)
{
    addOpeners();
    menu.addSeparator();
    m_modelActions << menu.addAction(tr("Load Inputs…"), {"Ctrl+I"}, this, &FileMenu::askForInputs);
    menu.addSeparator();
    addWriters();
    menu.addSeparator();
    menu.addAction(tr("Close the Window"), {"Ctrl+W"}, this, [this] { m_menu.parentWidget()->window()->close(); });
    menu.addAction(tr("Quit"), {"Ctrl+Q"}, this, &QApplication::closeAllWindows);

    connect(&editor, &Editor::changed, this, &FileMenu::refresh);
    // Another window may have opened something.
    connect(&menu, &QMenu::aboutToShow, this, &FileMenu::listRecent);
    connect(&files, &ProjectFiles::fileUsed, this, [this](const QString& path) {
        addRecentFile(path);
        listRecent();
    });
    listRecent();
    refresh();
}

void FileMenu::addOpeners()
{
    m_menu.addAction(tr("New"), {"Ctrl+N"}, this, &FileMenu::create);
    m_menu.addAction(tr("New Window"), {"Ctrl+Shift+N"}, this, &FileMenu::windowRequested);
    m_menu.addAction(themedIcon("open"), tr("Open…"), {"Ctrl+O"}, this, &FileMenu::askForModel);
    m_recent = m_menu.addMenu(tr("Open Recent"));
    QMenu* examples = m_menu.addMenu(tr("Open Example"));
    for (const Example& example : listExamples()) {
        const QString source = QString::fromStdString(std::string(examplePrefix) + example.name);
        examples->addAction(QString::fromStdString(example.name), this, [this, source] { open(source); });
    }
    m_reload = m_menu.addAction(tr("Reload"), {"Ctrl+R"}, &m_files, &ProjectFiles::reload);
}

void FileMenu::addWriters()
{
    m_modelActions << m_menu.addAction(tr("Save"), {"Ctrl+S"}, this, [this] { m_files.save(); })
                   << m_menu.addAction(tr("Save As…"), {"Ctrl+Shift+S"}, this, [this] { m_files.saveAs(); });
    QMenu* exports = m_menu.addMenu(themedIcon("export"), tr("Export"));
    exports->addAction(tr("As ONNX…"), this, [this] { m_files.exportAs(tr("ONNX (*.onnx)")); });
    exports->addAction(tr("As Graph Text…"), this, [this] { m_files.exportAs(tr("Graph text (*.bir)")); });
    exports->addAction(tr("As a Picture…"), this, &FileMenu::pictureRequested);
    m_modelActions << exports->menuAction();
}

void FileMenu::listRecent()
{
    m_recent->clear();
    for (const QString& path : recentFiles())
        m_recent->addAction(withoutMnemonics(path), this, [this, path] { open(path); });
    m_recent->setEnabled(!m_recent->isEmpty());
}

void FileMenu::refresh()
{
    for (QAction* action : m_modelActions)
        action->setEnabled(m_editor.workspace().graph() != nullptr);
    m_reload->setEnabled(!m_editor.source().isEmpty());
}

void FileMenu::setDefaults(const RunOptions& options, const std::string& device)
{
    m_defaultOptions = options;
    m_defaultDevice = device;
}

Setup FileMenu::defaultSetup() const
{
    // The next model gets the device, but not the float type that was chosen for this one.
    const bool hasDevice = !m_editor.workspace().preparation().device.isEmpty();
    return {.device = RunTarget::parseSaved(hasDevice ? m_editor.project().device : m_defaultDevice).device,
            .adjust = [options = m_defaultOptions](Project& project) { project.options = options; }};
}

void FileMenu::create()
{
    m_files.create(defaultSetup());
}

void FileMenu::open(const QString& source, const QStringList& inputFiles)
{
    Setup setup = isProjectFile(source.toStdString()) ? Setup() : defaultSetup();
    for (const QString& file : inputFiles)
        setup.inputs.files.emplace_back(file.toStdString());
    m_files.open(source, setup);
}

void FileMenu::askForModel()
{
    askFileToOpen(m_menu.parentWidget()->window(), tr("Open a project or a model"),
                  {tr("Projects and models (*.backstep *.onnx *.bir *.pt *.pt2 *.ir *.pb)"), tr("All files (*)")},
                  [this](const QString& path) { open(path); });
}

void FileMenu::askForInputs()
{
    askFileToOpen(m_menu.parentWidget()->window(), tr("Load inputs"),
                  {tr("Arrays and tables (*.npz *.safetensors *.npy *.pt *.csv *.tsv)")},
                  [this](const QString& path) { m_editor.loadInputs({path}); });
}

void FileMenu::drop(const QStringList& paths)
{
    QStringList models;
    QStringList arrays;
    for (const QString& path : paths)
        (holdsInputs(path.toStdString()) ? arrays : models).append(path);
    if (models.size() > 1) {
        m_editor.workspace().reportFailure(tr("Drop one model at a time."));
    } else if (!models.isEmpty()) {
        open(models.front(), arrays);
    } else if (!m_editor.workspace().graph()) {
        m_editor.workspace().reportFailure(tr("Those are inputs. Open a model first, or drop it together with them."));
    } else {
        m_editor.loadInputs(arrays);
    }
}

} // namespace backstep::ui
