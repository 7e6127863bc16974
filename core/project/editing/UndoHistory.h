#pragma once

#include "core/project/editing/Edit.h"

#include <deque>

namespace backstep {

/// A project that is being worked on, with its earlier and undone states.
class UndoHistory {
public:
    /// The oldest steps are forgotten once they hold about `memoryBudget` bytes. The latest never is.
    explicit UndoHistory(Project project = {}, std::size_t memoryBudget = std::size_t{512} << 20);

    /// Valid until the next change.
    const Project& project() const { return m_states[m_current].project; }

    /// One step. A refused edit is an Error, and changes nothing.
    Created apply(const Edit& edit);
    bool canUndo() const { return m_current > 0; }
    bool canRedo() const { return m_current + 1 < m_states.size(); }
    /// Empty if there is no such step.
    std::string undoLabel() const;
    std::string redoLabel() const;
    /// Does nothing if there is no such step.
    void undo();
    void redo();

    // These are saved, but cannot be undone. Undoing the removal of a node brings back its marks and its expansion.
    void setMarks(Marks wanted);
    void setExpanded(std::map<Anchor, bool> wanted);
    void setDevice(const std::string& device);

    /// Differs for each state that edits lead to, and returns with it. For saving on another thread, and autosaving.
    std::int64_t revision() const { return m_states[m_current].revision; }
    /// Says which revision the file holds: none, for a recovered project. At first it is the one given.
    void markSaved(std::optional<std::int64_t> revision) { m_savedRevision = revision; }
    /// Whether there are edits to lose.
    bool isModified() const { return m_savedRevision != revision(); }

private:
    struct State {
        Project project;
        /// Of the edit that led here.
        std::string label;
        std::int64_t revision = 0;
        /// What keeping the state before this one costs.
        std::size_t bytes = 0;
    };

    void forgetOldest();

    std::deque<State> m_states;
    std::size_t m_current = 0;
    std::size_t m_memoryBudget;
    std::int64_t m_lastRevision = 0;
    std::optional<std::int64_t> m_savedRevision = 0;
};

} // namespace backstep
