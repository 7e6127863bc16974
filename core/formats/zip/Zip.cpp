#include "core/formats/zip/Zip.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <zip.h>

#include <array>
#include <limits>
#include <optional>

namespace backstep {
namespace {

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipSource sourceOver(std::string_view bytes)
{
    return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

ZipArchive openArchive(const ZipSource& source, int flags)
{
    ZipArchive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
    if (!archive)
        fail("this is not a zip archive, or it is cut short");
    // The archive took over one reference.
    zip_source_keep(source.get());
    return archive;
}

/// Grows with the data that arrives, whatever size the archive claims. Empty on an error, or past `limit`.
template <typename Stream>
std::optional<std::string> readToEnd(Stream* stream, zip_int64_t (*read)(Stream*, void*, zip_uint64_t),
                                     zip_uint64_t limit)
{
    std::string bytes;
    std::array<char, 65536> chunk{};
    zip_int64_t count = 0;
    while (bytes.size() <= limit && (count = read(stream, chunk.data(), chunk.size())) > 0)
        bytes.append(chunk.data(), count);
    return count == 0 ? std::optional(std::move(bytes)) : std::nullopt;
}

void addMember(zip_t* archive, const ZipMember& member)
{
    // 1980-01-01
    constexpr zip_uint16_t dosDate = 0x21;
    zip_source_t* source = sourceOver(member.bytes).release();
    const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) {
        zip_source_free(source);
        fail("member '{}': {}", member.name, zip_strerror(archive));
    }
    zip_set_file_compression(archive, index, member.isCompressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
    zip_file_set_dostime(archive, index, 0, dosDate, 0);
}

} // namespace

bool isZip(std::string_view bytes)
{
    return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

ZipReader::ZipReader(std::string_view bytes)
    : m_packedBytes(bytes.size()), m_archive(openArchive(sourceOver(bytes), ZIP_RDONLY))
{
    for (int index = 0; index < zip_get_num_entries(m_archive.get(), 0); ++index) {
        const char* spelled = zip_get_name(m_archive.get(), index, ZIP_FL_ENC_RAW);
        const std::string name = spelled ? spelled : "";
        if (name.empty() || name.ends_with('/') || name.starts_with("__MACOSX/"))
            continue;
        if (!m_indices.emplace(name, index).second)
            fail("two members are named '{}'", name);
        m_names.push_back(name);
        if (zip_stat_t claimed{}; zip_stat_index(m_archive.get(), index, 0, &claimed) == 0)
            m_claimedBytes += std::min<std::uint64_t>(claimed.size, ~m_claimedBytes);
    }
}

std::string ZipReader::read(std::string_view name) const
{
    return readAtMost(name, limits::unpackedBytes(m_packedBytes));
}

std::string ZipReader::readText(std::string_view name) const
{
    return readAtMost(name, limits::unpackedTextBytes(m_packedBytes));
}

std::string ZipReader::readAtMost(std::string_view name, std::uint64_t limit) const
{
    const auto requireWithin = [&](std::string_view what, std::uint64_t size, std::uint64_t most) {
        if (size > most)
            fail("{} would unpack to {} MiB, and the limit for a file of {} bytes is {} MiB; if it is sound, save it "
                 "without compression",
                 what, size >> 20, m_packedBytes, most >> 20);
    };
    requireWithin("the archive", m_claimedBytes, limits::unpackedBytes(m_packedBytes));
    const auto found = m_indices.find(name);
    if (found == m_indices.end())
        fail("the archive has no member '{}'", name);
    zip_stat_t claimed{};
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(m_archive.get(), found->second, 0),
                                                                  zip_fclose);
    if (!file || zip_stat_index(m_archive.get(), found->second, 0, &claimed) != 0)
        fail("member '{}': {}", name, zip_strerror(m_archive.get()));
    requireWithin(fmt::format("member '{}'", name), claimed.size, limit);
    std::optional<std::string> bytes = readToEnd(file.get(), zip_fread, claimed.size);
    if (!bytes || bytes->size() != claimed.size) {
        const bool isExplained = zip_error_code_zip(zip_file_get_error(file.get())) != ZIP_ER_OK;
        fail("member '{}' is damaged ({})", name, isExplained ? zip_file_strerror(file.get()) : "wrong size");
    }
    return std::move(*bytes);
}

std::string writeZip(const std::vector<ZipMember>& members)
{
    // libzip writes nothing for an archive without members. This is the record that ends one.
    if (members.empty())
        return "PK\5\6" + std::string(18, '\0');
    const ZipSource source = sourceOver({});
    ZipArchive archive = openArchive(source, ZIP_TRUNCATE);
    for (const ZipMember& member : members)
        addMember(archive.get(), member);
    if (zip_close(archive.get()) != 0)
        fail("{}", zip_strerror(archive.get()));
    std::ignore = archive.release();

    std::optional<std::string> bytes;
    if (zip_source_open(source.get()) == 0)
        bytes = readToEnd(source.get(), zip_source_read, std::numeric_limits<zip_uint64_t>::max());
    if (!bytes)
        fail("{}", zip_error_strerror(zip_source_error(source.get())));
    return std::move(*bytes);
}

} // namespace backstep
