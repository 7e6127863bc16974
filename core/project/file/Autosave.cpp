#include "core/project/file/Autosave.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/project/file/ProjectFile.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace backstep {
namespace {

// Beside NAME.backstep lie NAME.source, which says what was opened, and NAME, which its window keeps locked.
// The system ends a lock with its process, however that ends.

std::filesystem::path siblingOf(std::filesystem::path copy, std::string_view extension)
{
    return copy.replace_extension(extension);
}

bool isLockedByAWindow(const std::filesystem::path& copy)
{
    const int lock = open(siblingOf(copy, "").c_str(), O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return false;
    const bool isLocked = flock(lock, LOCK_SH | LOCK_NB) != 0;
    close(lock);
    return isLocked;
}

} // namespace

void Autosave::save(const Project& project, const std::string& source)
{
    if (m_file.empty()) {
        std::error_code ignored;
        std::filesystem::create_directories(m_folder, ignored);
        std::string name = m_folder / "unsaved-XXXXXX";
        m_lock = mkostemp(name.data(), O_CLOEXEC);
        if (m_lock < 0)
            fail("cannot autosave in {}: {}", m_folder.string(), std::generic_category().message(errno));
        flock(m_lock, LOCK_EX);
        m_file = siblingOf(name, projectExtension);
    }
    writeFileAtomically(siblingOf(m_file, ".source"), source);
    saveProject(project, m_file);
}

void Autosave::discard()
{
    if (m_file.empty())
        return;
    discardRecoverable({std::exchange(m_file, {})});
    close(std::exchange(m_lock, -1));
}

std::vector<Recoverable> findRecoverable(const std::filesystem::path& folder)
{
    std::vector<Recoverable> copies;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (entry.path().extension() != projectExtension || isLockedByAWindow(entry))
            continue;
        const std::filesystem::path note = siblingOf(entry, ".source");
        copies.push_back(
            {entry, std::filesystem::exists(note, ignored) ? readFile(note) : "", entry.last_write_time(ignored)});
    }
    std::ranges::sort(copies, std::greater(), &Recoverable::savedAt);
    return copies;
}

void discardRecoverable(const Recoverable& copy)
{
    std::error_code ignored;
    for (const std::string_view extension : {projectExtension, std::string_view(".source"), std::string_view()})
        std::filesystem::remove(siblingOf(copy.file, extension), ignored);
}

} // namespace backstep
