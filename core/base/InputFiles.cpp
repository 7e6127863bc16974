#include "core/base/InputFiles.h"

#include "core/base/Error.h"

#include <mutex>

namespace backstep {
namespace {

/// Files are read on one thread, and written on others.
struct InputRegistry {
    std::mutex mutex;
    std::vector<std::weak_ptr<const InputFiles>> members;
};

InputRegistry& inputRegistry()
{
    static InputRegistry registry;
    return registry;
}

thread_local InputFiles* filesBeingRead = nullptr;

} // namespace

std::shared_ptr<const InputFiles> InputFiles::readBy(const std::function<void()>& read)
{
    const auto files = std::make_shared<InputFiles>();
    {
        const std::scoped_lock lock(inputRegistry().mutex);
        std::erase_if(inputRegistry().members, [](const auto& member) { return member.expired(); });
        inputRegistry().members.emplace_back(files);
    }
    const auto resume = [outer = filesBeingRead](const InputFiles*) { filesBeingRead = outer; };
    const std::unique_ptr<InputFiles, decltype(resume)> scope(filesBeingRead = files.get(), resume);
    read();
    return files;
}

void InputFiles::note(const std::filesystem::path& path, std::string role, Content content)
{
    // A terminal may well be both read and written.
    if (std::error_code ignored; !filesBeingRead || !std::filesystem::is_regular_file(path, ignored))
        return;
    const std::scoped_lock lock(inputRegistry().mutex);
    filesBeingRead->m_files.push_back({path, std::move(role), content});
}

void InputFiles::requireReplaceable(const std::filesystem::path& output, Content content)
{
    const std::scoped_lock lock(inputRegistry().mutex);
    for (const std::weak_ptr<const InputFiles>& member : inputRegistry().members) {
        const std::shared_ptr<const InputFiles> files = member.lock();
        if (!files)
            continue;
        for (const File& file : files->m_files) {
            const bool isNewerVersion = content == file.content && content != Content::Other;
            if (std::error_code ignored; !isNewerVersion && std::filesystem::equivalent(file.path, output, ignored))
                fail("cannot write {}: that would replace {}, which is read as {}; choose another name",
                     output.string(), file.path.string(), file.role);
        }
    }
}

} // namespace backstep
