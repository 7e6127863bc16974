#pragma once

#include "core/project/editing/UndoHistory.h"
#include "ui/engine/Workspace.h"

namespace backstep::ui {

/// The project that is being worked on. Every change goes through here, into the undo history and on to the workspace.
class Editor : public QObject {
    Q_OBJECT

public:
    enum class Selecting : std::uint8_t { WhatIsCreated, Nothing };

    /// Names one state of one project.
    struct Stamp {
        int project = 0;
        std::int64_t revision = 0;

        bool operator==(const Stamp&) const = default;
    };

    explicit Editor(Workspace& workspace);

    Workspace& workspace() const { return m_workspace; }
    const UndoHistory& history() const { return m_history; }
    const Project& project() const { return m_history.project(); }
    /// These two are as in `Opened`, until the project is saved under another name.
    const QString& source() const { return m_source; }
    bool hasProjectFile() const { return m_hasProjectFile; }
    /// Whether closing would lose work. Choosing other inputs or another loss for an imported model does not count.
    bool isModified() const;

    /// Replaces the open project. `isUnsaved` says that no file holds the new one.
    void begin(const Opened& opened, bool isUnsaved = false);
    Stamp stamp() const { return {m_projectCount, m_history.revision()}; }
    void markSaved(const QString& path, Stamp saved);
    /// The settings with which to open the source again, so that it runs as it does now.
    Setup setupForReload() const;

    /// A refused edit is an Error.
    void apply(const Edit& edit, Selecting selecting = Selecting::WhatIsCreated);
    /// Says whether the edit was made. If not, `refused` says why.
    bool attempt(const Edit& edit);
    void undo();
    void redo();

    /// Together they must give every input that has no value yet. A .npy file is one value, and need not.
    void loadInputs(const QStringList& paths);
    /// From a state dict. What does not match comes as notices, or if shapes differ as a failure.
    void loadParameters(const QString& path);
    /// Each is NAME=VALUE, as for `--input`.
    void assignInputs(const QStringList& assignments);
    void setLoss(const QString& valueName);
    void setDevice(const QString& name);
    void setExpanded(const std::map<Anchor, bool>& expanded) { m_history.setExpanded(expanded); }

signals:
    // These come after the workspace has heard of the change.
    /// Another project has taken the place of the last.
    void begun();
    /// By an edit, an undo or a redo.
    void edited(const backstep::Created& created);
    /// This follows `begun` and `edited`, and also a save.
    void changed();
    void refused(const QString& reason);

private:
    void giveInputs(InputRequest request);
    void rememberForReload(const InputRequest& request);
    void publish(const Created& created = {}, const InputRemarks& remarks = {});
    void keepMarks();

    Workspace& m_workspace;
    UndoHistory m_history;
    int m_projectCount = 0;
    QString m_source;
    bool m_hasProjectFile = false;
    /// The graph of an imported model, as its file has it.
    std::shared_ptr<const Graph> m_importedGraph;
    InputRequest m_inputRequest;
    /// All that was read for this project, so that no export or saved value replaces it.
    std::vector<std::shared_ptr<const InputFiles>> m_inputFiles;
};

} // namespace backstep::ui
