#pragma once

#include "core/project/Project.h"

#include <filesystem>

namespace backstep {

/// One window's copy of its unsaved work, in a folder that all windows share. The copy outlives a crash, and only that.
/// One thread at a time may use it.
class Autosave {
public:
    /// Touches nothing until the first `save`.
    explicit Autosave(std::filesystem::path folder) : m_folder(std::move(folder)) {}
    Autosave(const Autosave&) = delete;
    Autosave& operator=(const Autosave&) = delete;
    ~Autosave() { discard(); }

    /// `source` is what was opened, or empty for a new project.
    void save(const Project& project, const std::string& source);
    /// Once the work is saved, or given up.
    void discard();

private:
    std::filesystem::path m_folder;
    /// Empty while there is no copy.
    std::filesystem::path m_file;
    /// Locked for as long as the copy is in use, so that no other window offers to recover it.
    int m_lock = -1;
};

/// A copy that a crash has left behind.
struct Recoverable {
    /// For `openProject`.
    std::filesystem::path file;
    std::string source;
    std::filesystem::file_time_type savedAt;
};

/// The newest first. Those of windows that are still open are left out.
std::vector<Recoverable> findRecoverable(const std::filesystem::path& folder);
/// Once it is declined, or recovered and autosaved anew.
void discardRecoverable(const Recoverable& copy);

} // namespace backstep
