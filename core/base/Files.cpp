#include "core/base/Files.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <memory>

namespace backstep {
namespace {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

[[noreturn]] void failWithErrno(std::string_view action, const std::filesystem::path& path, int number = errno)
{
    fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(number));
}

bool writeAll(const OpenFile& file, std::string_view contents)
{
    return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
           std::fflush(file.get()) == 0;
}

/// Makes a rename last through a power cut. Some file systems cannot, and the file is whole either way.
void syncFolderOf(const std::filesystem::path& file)
{
    const int folder = open(file.has_parent_path() ? file.parent_path().c_str() : ".", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

} // namespace

std::string readFile(const std::filesystem::path& path)
{
    const OpenFile file(std::fopen(path.c_str(), "rb"));
    if (!file)
        failWithErrno("read", path);
    std::string contents;
    std::error_code noSize;
    if (const auto size = std::filesystem::file_size(path, noSize); !noSize)
        contents.reserve(size);
    std::array<char, 65536> chunk{};
    while (!std::feof(file.get()) && !std::ferror(file.get()))
        contents.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()))
        failWithErrno("read", path);
    return contents;
}

void writeFileAtomically(const std::filesystem::path& path, std::string_view contents)
{
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::file_status existing = fs::status(path, ignored);
    // Renaming would replace a pipe or a device, such as /dev/stdout, with a file.
    if (fs::exists(existing) && !fs::is_regular_file(existing)) {
        if (!writeAll(OpenFile(std::fopen(path.c_str(), "wb")), contents))
            failWithErrno("write", path);
        return;
    }

    static std::atomic<int> serial = 0;
    const fs::path target = fs::exists(existing) ? fs::canonical(path, ignored) : path;
    const fs::path temporary = target.parent_path() / fmt::format(".backstep-{}-{}", getpid(), ++serial);
    const OpenFile file(std::fopen(temporary.c_str(), "wb"));
    if (file && fs::exists(existing))
        fs::permissions(temporary, existing.permissions(), ignored);
    if (!writeAll(file, contents) || fsync(fileno(file.get())) != 0 ||
        std::rename(temporary.c_str(), target.c_str()) != 0) {
        const int reason = errno;
        fs::remove(temporary, ignored);
        failWithErrno("write", path, reason);
    }
    syncFolderOf(target);
}

std::string lowerCaseExtension(const std::filesystem::path& path)
{
    return lowerCased(path.extension().string());
}

} // namespace backstep
