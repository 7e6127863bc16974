#include "core/formats/zip/OpenZip.h"

#include "core/base/Error.h"

#include <array>
#include <utility>

namespace backstep {

OpenZip::OpenZip(Bytes bytes) : m_bytes(std::move(bytes))
{
    const auto serve = [](void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
        return static_cast<OpenZip*>(self)->serve(data, length, command);
    };
    zip_source_t* source = zip_source_function_create(serve, this, nullptr);
    m_archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
    if (m_archive)
        return;
    zip_source_free(source);
    rethrow();
    fail("this is not a zip archive, or it is cut short");
}

OpenZip::~OpenZip()
{
    zip_discard(m_archive);
}

std::vector<zip_stat_t> OpenZip::entries()
{
    const std::scoped_lock lock(m_mutex);
    std::vector<zip_stat_t> entries(zip_get_num_entries(m_archive, 0));
    for (std::size_t index = 0; index < entries.size(); ++index) {
        if (zip_stat_index(m_archive, index, ZIP_FL_ENC_RAW, &entries[index]) != 0)
            fail("its list of members is damaged");
    }
    return entries;
}

void OpenZip::stream(const zip_stat_t& member, const std::function<void(std::string_view)>& take)
{
    const std::scoped_lock lock(m_mutex);
    const File file = open(member);
    std::array<char, 65536> chunk{};
    std::uint64_t size = 0;
    zip_int64_t count = 0;
    while (size <= member.size && (count = zip_fread(file.get(), chunk.data(), chunk.size())) > 0) {
        size += count;
        take({chunk.data(), static_cast<std::size_t>(count)});
    }
    rethrow();
    if (count != 0 || size != member.size)
        fail("member '{}' is damaged ({})", member.name, count < 0 ? zip_file_strerror(file.get()) : "wrong size");
}

void OpenZip::read(const zip_stat_t& member, std::uint64_t offset, std::span<char> target)
{
    const std::scoped_lock lock(m_mutex);
    const File file = open(member);
    const bool isWhole = zip_fseek(file.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0 &&
                         zip_fread(file.get(), target.data(), target.size()) == std::ssize(target);
    rethrow();
    if (!isWhole)
        fail("member '{}' is damaged (cut short)", member.name);
}

zip_int64_t OpenZip::serve(void* data, zip_uint64_t length, zip_source_cmd_t command)
{
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(m_position);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&m_error, data, length);
    case ZIP_SOURCE_OPEN: m_position = 0; return 0;
    case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = m_bytes.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_SEEK: {
        const zip_int64_t target = zip_source_seek_compute_offset(m_position, m_bytes.size(), data, length, &m_error);
        if (target < 0)
            return -1;
        m_position = target;
        return 0;
    }
    case ZIP_SOURCE_READ:
        try {
            const Bytes part = m_bytes.part(m_position, length);
            part.readInto({static_cast<char*>(data), part.size()});
            m_position += part.size();
            return static_cast<zip_int64_t>(part.size());
        } catch (const Error&) {
            m_thrown = std::current_exception();
            zip_error_set(&m_error, ZIP_ER_READ, 0);
            return -1;
        }
    default: return 0;
    }
}

OpenZip::File OpenZip::open(const zip_stat_t& member)
{
    File file(zip_fopen_index(m_archive, member.index, 0), zip_fclose);
    rethrow();
    if (!file)
        fail("member '{}': {}", member.name, zip_strerror(m_archive));
    return file;
}

void OpenZip::rethrow()
{
    if (m_thrown)
        std::rethrow_exception(std::exchange(m_thrown, nullptr));
}

} // namespace backstep
