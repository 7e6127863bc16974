#include "core/base/Bytes.h"

#include "core/base/Error.h"
#include "core/base/Files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>

namespace backstep {
namespace {

/// It is not mapped: a mapping would show a new export's numbers among the old ones, or end in a signal.
class FileSource : public Bytes::Source {
public:
    explicit FileSource(std::filesystem::path path)
        : m_path(std::move(path)), m_descriptor(open(m_path.c_str(), O_RDONLY | O_CLOEXEC))
    {
        if (m_descriptor < 0)
            failToRead();
        fstat(m_descriptor, &m_opened);
    }
    FileSource(const FileSource&) = delete;
    FileSource& operator=(const FileSource&) = delete;
    ~FileSource() override { close(m_descriptor); }

    std::uint64_t size() const { return m_opened.st_size; }

    void read(std::uint64_t offset, std::span<char> target) override
    {
        while (!target.empty()) {
            const ssize_t count = pread(m_descriptor, target.data(), target.size(), static_cast<off_t>(offset));
            if (count == 0)
                break;
            if (count < 0 && errno == EINTR)
                continue;
            if (count < 0)
                failToRead();
            offset += count;
            target = target.subspan(count);
        }
        // Afterwards, since a write moves the time before it moves the data.
        if (!target.empty() || hasChanged())
            fail("{} has changed on disk since it was opened, and not all of it had been read; open it again",
                 m_path.string());
    }

private:
    [[noreturn]] void failToRead() const
    {
        fail("cannot read {}: {}", m_path.native(), std::generic_category().message(errno));
    }

    bool hasChanged() const
    {
        struct stat now{};
        return fstat(m_descriptor, &now) != 0 || now.st_size != m_opened.st_size ||
               now.st_mtim.tv_sec != m_opened.st_mtim.tv_sec || now.st_mtim.tv_nsec != m_opened.st_mtim.tv_nsec;
    }

    std::filesystem::path m_path;
    int m_descriptor;
    struct stat m_opened{};
};

} // namespace

Bytes Bytes::owning(std::string text)
{
    auto owned = std::make_shared<const std::string>(std::move(text));
    Bytes bytes(*owned);
    bytes.m_owned = std::move(owned);
    return bytes;
}

Bytes Bytes::ofFile(const std::filesystem::path& path)
{
    // A pipe has no size.
    std::error_code noSize;
    if (std::filesystem::file_size(path, noSize) <= mostReadAtOnce || noSize)
        return owning(readFile(path));
    const auto file = std::make_shared<FileSource>(path);
    return {file, file->size()};
}

Bytes Bytes::part(std::uint64_t offset, std::uint64_t length) const
{
    Bytes part = *this;
    offset = std::min(offset, m_size);
    part.m_offset += offset;
    part.m_size = std::min(length, m_size - offset);
    return part;
}

std::string Bytes::read() const
{
    std::string text(m_size, '\0');
    readInto(text);
    return text;
}

void Bytes::readInto(std::span<char> target) const
{
    assert(target.size() == m_size);
    if (m_source)
        m_source->read(m_offset, target);
    else
        std::ranges::copy(view(), target.begin());
}

std::string_view Bytes::view() const
{
    assert(!m_source);
    return m_memory.substr(m_offset, m_size);
}

void Bytes::verify() const
{
    if (m_source)
        m_source->verify();
}

} // namespace backstep
