#include "core/base/Files.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/HeldSignals.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

namespace backstep {
namespace {

namespace fs = std::filesystem;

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

fs::path folderOfFile(const fs::path& file)
{
    return file.has_parent_path() ? file.parent_path() : ".";
}

/// Makes a rename last through a power cut. Some file systems cannot, and the file is whole either way.
void syncFolderOf(const fs::path& file)
{
    const int folder = open(folderOfFile(file).c_str(), O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

/// Renaming would replace a pipe or a device, such as /dev/stdout, with a file.
bool isWrittenInPlace(const fs::path& path)
{
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

/// Where the links lead, whether or not there is a file yet.
fs::path endOfLinks(const fs::path& path)
{
    constexpr int mostLinks = 40;
    fs::path target = path;
    std::error_code ignored;
    for (int links = 0; fs::is_symlink(target, ignored); ++links) {
        if (links == mostLinks)
            failWithErrno("write", path, ELOOP);
        target = target.parent_path() / fs::read_symlink(target, ignored);
    }
    return target;
}

void requireWritableFile(const OutputFile& output)
{
    const fs::path target = endOfLinks(output.path);
    std::error_code ignored;
    const fs::file_status existing = fs::status(target, ignored);
    if (fs::is_directory(existing))
        failWithErrno("write", output.path, EISDIR);
    if (!fs::is_directory(folderOfFile(target), ignored))
        fail("cannot write {}: there is no folder {}", output.path.string(), folderOfFile(target).string());
    InputFiles::requireReplaceable(output.path, output.content);
    // A rename asks only for the folder's permission, and root is granted any.
    constexpr fs::perms anyWrite = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if (fs::exists(existing) &&
        ((existing.permissions() & anyWrite) == fs::perms::none || access(target.c_str(), W_OK) != 0))
        fail("cannot write {}: the file is read-only", output.path.string());
    if (access(folderOfFile(target).c_str(), W_OK) != 0)
        failWithErrno("write", output.path);
}

/// Gives it the permissions of the file that it is to replace.
bool fillAndSync(const OpenFile& file, std::string_view contents, const fs::path& replaced)
{
    if (struct stat former{}; file && stat(replaced.c_str(), &former) == 0)
        fchmod(fileno(file.get()), former.st_mode & ACCESSPERMS);
    return writeAll(file, contents) && fsync(fileno(file.get())) == 0;
}

/// It has no name until it is linked, so it vanishes however the program ends. Null where the file system has none.
OpenFile openUnnamedFile(const fs::path& folder)
{
    const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    return OpenFile(descriptor < 0 ? nullptr : fdopen(descriptor, "wb"));
}

bool giveName(const OpenFile& unnamed, const fs::path& name)
{
    return unnamed && linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", fileno(unnamed.get())).c_str(), AT_FDCWD,
                             name.c_str(), AT_SYMLINK_FOLLOW) == 0;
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

void requireWritable(const std::vector<OutputFile>& outputs)
{
    std::vector<fs::path> targets;
    for (const OutputFile& output : outputs) {
        if (output.path.empty() || isWrittenInPlace(output.path))
            continue;
        requireWritableFile(output);
        const fs::path target = fs::weakly_canonical(fs::absolute(endOfLinks(output.path)));
        if (std::ranges::count(targets, target) > 0)
            fail("cannot write {}: another output goes to the same file", output.path.string());
        targets.push_back(target);
    }
}

void writeFileAtomically(const std::filesystem::path& path, std::string_view contents, Content content)
{
    if (isWrittenInPlace(path)) {
        if (!writeAll(OpenFile(std::fopen(path.c_str(), "wb")), contents))
            failWithErrno("write", path);
        return;
    }
    requireWritableFile({path, content});
    const fs::path target = endOfLinks(path);
    const OpenFile unnamed = openUnnamedFile(folderOfFile(target));
    if (unnamed && !fillAndSync(unnamed, contents, target))
        failWithErrno("write", path);
    {
        const HeldSignals held;
        const fs::path temporary = folderOfFile(target) / fmt::format(".backstep-{}", getpid());
        const bool isWhole = giveName(unnamed, temporary) ||
                             fillAndSync(OpenFile(std::fopen(temporary.c_str(), "wb")), contents, target);
        if (!isWhole || std::rename(temporary.c_str(), target.c_str()) != 0) {
            const int reason = errno;
            std::remove(temporary.c_str());
            failWithErrno("write", path, reason);
        }
    }
    syncFolderOf(target);
}

std::string lowerCaseExtension(const std::filesystem::path& path)
{
    return lowerCased(path.extension().string());
}

} // namespace backstep
