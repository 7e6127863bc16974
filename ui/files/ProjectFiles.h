#pragma once

#include "core/project/file/Autosave.h"
#include "ui/editing/Editor.h"

#include <QTimer>

namespace backstep::ui {

/// Opens, saves and exports an editor's project, asks before unsaved work is dropped, and keeps a copy of such work
/// against a crash. Files are written on a thread of their own, so that a run never holds up a save.
class ProjectFiles : public QObject {
    Q_OBJECT

public:
    using Continuation = std::function<void()>;

    /// `window` is the parent of the dialogs.
    ProjectFiles(Editor& editor, QWidget& window);

    // The open project stays until the new one has loaded.
    void create(const Setup& setup);
    void open(const QString& source, const Setup& setup);
    void reload();
    void recover(const Recoverable& copy);

    /// Makes the edit that is being typed into a field, as Return would.
    void finishTyping();
    /// `then` is called once the file holds all the work.
    void save(const Continuation& then = {});
    void saveAs(const Continuation& then = {});
    /// `filter` is as for QFileDialog, and its extension is the format.
    void exportAs(const QString& filter);
    /// Calls `proceed` at once if there is no unsaved work, else once the user has saved it or given it up.
    void whenWorkIsSafe(const Continuation& proceed);
    /// For a window that closes: waits for what is being written, and removes the copy of unsaved work.
    void finish();

    /// "newton.backstep", "sinkhorn/model.onnx", "untitled"
    QString title() const;
    bool isIdle() const { return m_disk.isIdle(); }
    /// Shared by all windows.
    static std::filesystem::path autosaveFolder();

signals:
    /// A project file or a model that was opened or saved.
    void fileUsed(const QString& path);
    /// What the user should know about a file that was exported or saved.
    void written(const QStringList& notices);

private:
    /// `read` is called on the engine's thread.
    void replace(const std::function<Opened()>& read, const std::function<void(const Opened&)>& begin);
    void write(const QString& path, const Continuation& then);
    /// Without an extension.
    QString suggestedPath() const;
    void scheduleAutosave();
    void autosave(const Continuation& afterwards = {});

    Editor& m_editor;
    QWidget& m_window;
    QTimer m_autosaveDelay;
    /// Belongs to the thread of `m_disk`, which is declared last so that it ends first.
    Autosave m_autosave;
    Engine m_disk;
};

} // namespace backstep::ui
