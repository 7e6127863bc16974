#include "core/base/Error.h"
#include "core/base/Limits.h"
#include "core/formats/zip/OpenZip.h"
#include "core/formats/zip/Zip.h"

namespace backstep {
namespace {

/// A member that is not compressed, left in its archive.
class StoredMember : public Bytes::Source {
public:
    StoredMember(std::shared_ptr<OpenZip> archive, const zip_stat_t& facts)
        : m_archive(std::move(archive)), m_facts(facts)
    {
    }

    void read(std::uint64_t offset, std::span<char> target) override { m_archive->read(m_facts, offset, target); }

    void verify() override
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_isVerified)
            m_archive->stream(m_facts, [](std::string_view) {});
        m_isVerified = true;
    }

private:
    std::shared_ptr<OpenZip> m_archive;
    zip_stat_t m_facts;
    std::mutex m_mutex;
    bool m_isVerified = false;
};

} // namespace

bool isZip(const Bytes& bytes)
{
    const std::string mark = bytes.part(0, 4).read();
    return mark == "PK\3\4" || mark == "PK\5\6";
}

ZipReader::ZipReader(const Bytes& bytes) : m_bytes(bytes), m_archive(std::make_shared<OpenZip>(bytes))
{
    for (const zip_stat_t& entry : m_archive->entries()) {
        const std::string name = entry.name ? entry.name : "";
        if (name.empty() || name.ends_with('/') || name.starts_with("__MACOSX/"))
            continue;
        if (!m_members.emplace(name, std::make_shared<zip_stat_t>(entry)).second)
            fail("two members are named '{}'", name);
        m_names.push_back(name);
        m_claimedBytes += std::min<std::uint64_t>(entry.size, ~m_claimedBytes);
    }
}

std::string ZipReader::read(std::string_view name) const
{
    return unpack(memberWithin(name, limits::unpackedBytes(m_bytes.size())));
}

std::string ZipReader::readText(std::string_view name) const
{
    return unpack(memberWithin(name, limits::unpackedTextBytes(m_bytes.size())));
}

Bytes ZipReader::open(std::string_view name) const
{
    const zip_stat_t& member = memberWithin(name, limits::unpackedBytes(m_bytes.size()));
    const bool isStored = member.comp_method == ZIP_CM_STORE && member.size == member.comp_size;
    if (m_bytes.isOnDemand() && isStored && member.size >= fewestBytesOnDemand)
        return {std::make_shared<StoredMember>(m_archive, member), member.size};
    return Bytes::owning(unpack(member));
}

const zip_stat_t& ZipReader::memberWithin(std::string_view name, std::uint64_t limit) const
{
    const auto requireWithin = [&](std::string_view what, std::uint64_t size, std::uint64_t most) {
        if (size > most)
            fail("{} would unpack to {} MiB, and the limit for a file of {} bytes is {} MiB; if it is sound, save it "
                 "without compression",
                 what, size >> 20, m_bytes.size(), most >> 20);
    };
    requireWithin("the archive", m_claimedBytes, limits::unpackedBytes(m_bytes.size()));
    const auto found = m_members.find(name);
    if (found == m_members.end())
        fail("the archive has no member '{}'", name);
    requireWithin(fmt::format("member '{}'", name), found->second->size, limit);
    return *found->second;
}

/// Grows with the data that arrives, whatever size the archive claims.
std::string ZipReader::unpack(const zip_stat_t& member) const
{
    std::string bytes;
    m_archive->stream(member, [&](std::string_view piece) { bytes += piece; });
    return bytes;
}

} // namespace backstep
