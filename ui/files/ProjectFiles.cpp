#include "ui/files/ProjectFiles.h"

#include "core/base/Files.h"
#include "core/base/Notices.h"
#include "core/formats/Model.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"
#include "core/project/file/RolledLoops.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"

#include <QDir>
#include <QElapsedTimer>
#include <QFileInfo>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QStandardPaths>

#include <future>

namespace backstep::ui {
namespace {

constexpr std::chrono::milliseconds shortestAutosaveDelay{2000};
/// A large project is copied less often, so that this takes a twentieth of the time at most.
constexpr int autosaveRestFactor = 20;

Opened withSetup(Opened opened, const Setup& setup)
{
    opened.setup = setup;
    if (setup.adjust)
        setup.adjust(opened.project);
    if (!setup.device.empty())
        opened.project.device =
            RunTarget::parse(setup.device).over(RunTarget::parseSaved(opened.project.device)).name();
    try {
        InputRequest request = setup.inputs;
        request.seed = opened.project.options.seed;
        ResolvedInputs given = givenInputs(opened.project, std::move(request));
        opened.project.inputs = std::move(given.tensors);
        std::ranges::move(given.notices, std::back_inserter(opened.remarks.notices));
    } catch (const Error& error) {
        opened.remarks.problem = error.what();
    }
    return opened;
}

Opened readWithSetup(const QString& source, bool isExample, const Setup& setup)
{
    const std::string name = source.toStdString();
    Opened opened{source, !isExample && isProjectFile(name)};
    const auto files = InputFiles::readBy([&] {
        withNotices([&](const std::string& notice) { opened.remarks.notices.push_back(notice); },
                    [&] { opened.project = openWithLoopsRolled(name); });
        opened = withSetup(std::move(opened), setup);
    });
    opened.files = files;
    return opened;
}

/// Gives the notices that `write` sends.
QStringList noticesOfWriting(const std::function<void()>& write)
{
    QStringList notices;
    withNotices([&](const std::string& notice) { notices.append(QString::fromStdString(notice)); }, write);
    return notices;
}

} // namespace

ProjectFiles::ProjectFiles(Editor& editor, QWidget& window)
    : m_editor(editor), m_window(window), m_autosave(autosaveFolder())
{
    m_autosaveDelay.setSingleShot(true);
    m_autosaveDelay.setInterval(shortestAutosaveDelay);
    connect(&m_autosaveDelay, &QTimer::timeout, this, [this] { autosave(); });
    connect(&editor, &Editor::changed, this, &ProjectFiles::scheduleAutosave);
    connect(&m_disk, &Engine::failed, &editor.workspace(), &Workspace::reportFailure);
}

std::filesystem::path ProjectFiles::autosaveFolder()
{
    return (QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/backstep/autosave").toStdString();
}

void ProjectFiles::create(const Setup& setup)
{
    replace([setup] { return withSetup({}, setup); }, [this](const Opened& opened) { m_editor.begin(opened); });
}

void ProjectFiles::open(const QString& source, const Setup& setup)
{
    const bool isExample = source.toStdString().starts_with(examplePrefix);
    const QString path = isExample ? source : QFileInfo(source).absoluteFilePath();
    const auto read = [path, setup, isExample] { return readWithSetup(path, isExample, setup); };
    replace(read, [this, isExample](const Opened& opened) {
        m_editor.begin(opened);
        if (!isExample)
            emit fileUsed(opened.source);
    });
}

void ProjectFiles::reload()
{
    open(m_editor.source(), m_editor.setupForReload());
}

void ProjectFiles::recover(const Recoverable& copy)
{
    const auto read = [copy] {
        return Opened{QString::fromStdString(copy.source), isProjectFile(copy.source), openProject(copy.file.string())};
    };
    replace(read, [this, copy](const Opened& opened) {
        m_editor.begin(opened, true);
        autosave([copy] { discardRecoverable(copy); });
    });
}

void ProjectFiles::replace(const std::function<Opened()>& read, const std::function<void(const Opened&)>& begin)
{
    whenWorkIsSafe([this, read, begin] {
        m_editor.workspace().worker().load(tr("Opening"), [this, read, begin, before = m_editor.stamp()] {
            return [this, read, begin, before, opened = read()] {
                // The user may have gone on working while the file was read.
                if (m_editor.isModified() && m_editor.stamp() != before)
                    replace(read, begin);
                else
                    begin(opened);
            };
        });
    });
}

void ProjectFiles::finishTyping()
{
    if (auto* field = qobject_cast<QLineEdit*>(m_window.focusWidget()); field && field->isModified())
        emit field->editingFinished();
}

void ProjectFiles::save(const Continuation& then)
{
    finishTyping();
    if (m_editor.hasProjectFile())
        write(m_editor.source(), then);
    else
        saveAs(then);
}

void ProjectFiles::saveAs(const Continuation& then)
{
    finishTyping();
    const QString extension = QString::fromStdString(std::string(projectExtension));
    const auto chosen = [this, then, extension](const QString& path) {
        if (lowerCaseExtension(path.toStdString()) == projectExtension) {
            write(path, then);
        } else {
            m_editor.workspace().reportFailure(
                tr("%1 was not saved: a project's name ends in %2. File > Export writes other formats.")
                    .arg(path, extension));
        }
    };
    askFileToSave(&m_window, tr("Save the project"), {tr("Projects (*%1)").arg(extension)}, chosen,
                  suggestedPath() + extension);
}

void ProjectFiles::write(const QString& path, const Continuation& then)
{
    const auto finish = [this, path, then, stamp = m_editor.stamp()] {
        m_editor.markSaved(path, stamp);
        emit fileUsed(path);
        if (then)
            whenWorkIsSafe(then);
    };
    // What a file holds is said when it is made, and not at every Ctrl+S.
    const bool isNewFile = path != m_editor.source();
    m_disk.submit(Engine::Kind::Edit, {}, [this, path, finish, isNewFile, project = m_editor.project()] {
        const QStringList notices = noticesOfWriting([&] { saveProject(project, path.toStdString()); });
        if (isNewFile && !notices.isEmpty())
            m_disk.post([this, notices] { emit written(notices); });
        m_disk.post(finish);
    });
}

void ProjectFiles::exportAs(const QString& filter)
{
    const auto chosen = [this](const QString& path) {
        m_disk.submit(Engine::Kind::Edit, {}, [this, path, project = m_editor.project()] {
            const QStringList warnings = noticesOfWriting(
                [&] { std::ranges::for_each(exportProject(project, path.toStdString()), sendNotice); });
            m_disk.post(
                [this, path, warnings] { emit written(QStringList{tr("Exported to %1.").arg(path)} + warnings); });
        });
    };
    const QString extension = filter.section('*', -1).chopped(1);
    // The suggested name must not be that of the file that was imported.
    const QString suffix = suggestedPath() + extension == m_editor.source() ? "-edited" : "";
    askFileToSave(&m_window, tr("Export the model"), {filter}, chosen, suggestedPath() + suffix + extension);
}

void ProjectFiles::whenWorkIsSafe(const Continuation& proceed)
{
    finishTyping();
    if (!m_editor.isModified()) {
        proceed();
        return;
    }
    auto* prompt = new QMessageBox(QMessageBox::NoIcon, tr("Unsaved changes"), {},
                                   QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &m_window);
    prompt->setAttribute(Qt::WA_DeleteOnClose);
    prompt->setTextFormat(Qt::PlainText);
    prompt->setText(tr("Save the changes to %1?").arg(title()));
    prompt->button(QMessageBox::Discard)->setText(tr("&Discard"));
    prompt->setDefaultButton(QMessageBox::Save);
    setRole(*prompt->button(QMessageBox::Save), "primary");
    connect(prompt, &QDialog::finished, this, [this, proceed](int answer) {
        // These wait until the prompt is gone, since an open prompt would keep its window from closing.
        if (answer == QMessageBox::Save)
            QTimer::singleShot(0, this, [this, proceed] { save(proceed); });
        else if (answer == QMessageBox::Discard)
            QTimer::singleShot(0, this, proceed);
    });
    prompt->open();
}

void ProjectFiles::finish()
{
    m_autosaveDelay.stop();
    const auto discard = std::make_shared<std::packaged_task<void()>>([this] { m_autosave.discard(); });
    const std::future<void> done = discard->get_future();
    m_disk.submit(Engine::Kind::Edit, {}, [discard] { (*discard)(); });
    done.wait();
}

QString ProjectFiles::title() const
{
    const QString& source = m_editor.source();
    if (source.isEmpty())
        return QString::fromStdString(m_editor.project().graph->name());
    // Exporters call every file model.onnx, so the folder tells more.
    return source.section('/', m_editor.hasProjectFile() ? -1 : -2);
}

QString ProjectFiles::suggestedPath() const
{
    const QFileInfo source(m_editor.source());
    if (source.isAbsolute())
        return source.dir().filePath(source.completeBaseName());
    return QDir::current().filePath(QString::fromStdString(m_editor.project().graph->name()).replace('/', '_'));
}

void ProjectFiles::scheduleAutosave()
{
    if (!m_editor.isModified()) {
        m_autosaveDelay.stop();
        m_disk.submit(Engine::Kind::Edit, {}, [this] { m_autosave.discard(); });
    } else if (!m_autosaveDelay.isActive()) {
        m_autosaveDelay.start();
    }
}

void ProjectFiles::autosave(const Continuation& afterwards)
{
    m_disk.submit(Engine::Kind::Edit, {}, [this, afterwards, project = m_editor.project(), source = m_editor.source()] {
        QElapsedTimer clock;
        clock.start();
        try {
            m_autosave.save(project, source.toStdString());
        } catch (const Error& error) {
            fail("autosave failed, so save your work: {}", error.what());
        }
        if (afterwards)
            afterwards();
        m_disk.post([this, rest = std::chrono::milliseconds(autosaveRestFactor * clock.elapsed())] {
            m_autosaveDelay.setInterval(std::max(shortestAutosaveDelay, rest));
        });
    });
}

} // namespace backstep::ui
