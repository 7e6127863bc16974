#pragma once

#include "core/base/Bytes.h"

#include <map>
#include <vector>

struct zip_stat;

namespace backstep {

class OpenZip;

/// By its first bytes.
bool isZip(const Bytes& bytes);

/// Errors name the member, and leave naming the file to the caller.
class ZipReader {
public:
    /// Fails on an archive that is cut short, or has two members of one name.
    explicit ZipReader(const Bytes& bytes);

    /// In the archive's order, without folders and what macOS adds. They are labels: none is safe to use as a path.
    const std::vector<std::string>& names() const { return m_names; }
    bool contains(std::string_view name) const { return m_members.contains(name); }
    /// Fails if the member is missing or damaged, or is not of the size that the archive claims. Also fails if all the
    /// members together claim more than the limit.
    std::string read(std::string_view name) const;
    /// The same for a member that is to be parsed, which has a lower limit.
    std::string readText(std::string_view name) const;
    /// The same, but on demand if the archive is, and the member is not compressed.
    Bytes open(std::string_view name) const;

private:
    using Facts = struct ::zip_stat;

    const Facts& memberWithin(std::string_view name, std::uint64_t limit) const;
    std::string unpack(const Facts& member) const;

    Bytes m_bytes;
    std::uint64_t m_claimedBytes = 0;
    std::shared_ptr<OpenZip> m_archive;
    std::vector<std::string> m_names;
    std::map<std::string, std::shared_ptr<const Facts>, std::less<>> m_members;
};

struct ZipMember {
    std::string name;
    std::string bytes;
    bool isCompressed = false;
};

/// Equal members give equal bytes.
std::string writeZip(const std::vector<ZipMember>& members);

} // namespace backstep
