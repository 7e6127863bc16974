#pragma once

#include "ui/engine/State.h"

#include <QObject>

class QAction;
class QMenu;

namespace backstep::ui {

class Editor;
class ProjectFiles;

/// The File menu, and what the first screen and a drop share with it.
class FileMenu : public QObject {
    Q_OBJECT

public:
    FileMenu(Editor& editor, ProjectFiles& files, QMenu& menu);

    /// For the models that the user opens. A project has its own.
    void setDefaults(const RunOptions& options, const std::string& device);

    void create();
    void open(const QString& source, const QStringList& inputFiles = {});
    void askForModel();
    void askForInputs();
    void drop(const QStringList& paths);

signals:
    void windowRequested();
    void pictureRequested();

private:
    void addOpeners();
    void addWriters();
    void listRecent();
    void refresh();
    Setup defaultSetup() const;

    Editor& m_editor;
    ProjectFiles& m_files;
    QMenu& m_menu;
    QMenu* m_recent = nullptr;
    QAction* m_reload = nullptr;
    /// These are disabled until a model is open.
    QList<QAction*> m_modelActions;
    RunOptions m_defaultOptions;
    std::string m_defaultDevice;
};

} // namespace backstep::ui
