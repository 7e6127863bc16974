#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace backstep {

/// By its first bytes.
bool isZip(std::string_view bytes);

/// Reads a zip archive in memory. Errors name the member, and leave naming the file to the caller.
class ZipReader {
public:
    /// `bytes` must outlive the reader. Fails on an archive that is cut short, or has two members of one name.
    explicit ZipReader(std::string_view bytes);

    /// In the archive's order, without folders and what macOS adds. They are labels: none is safe to use as a path.
    const std::vector<std::string>& names() const { return m_names; }
    bool contains(std::string_view name) const { return m_indices.contains(name); }
    /// Fails if the member is missing or damaged, or is not of the size that the archive claims. Also fails if all the
    /// members together claim more than the limit.
    std::string read(std::string_view name) const;
    /// The same for a member that is to be parsed, which has a lower limit.
    std::string readText(std::string_view name) const;

private:
    std::string readAtMost(std::string_view name, std::uint64_t limit) const;

    std::uint64_t m_packedBytes;
    std::uint64_t m_claimedBytes = 0;
    std::shared_ptr<zip> m_archive;
    std::vector<std::string> m_names;
    std::map<std::string, int, std::less<>> m_indices;
};

struct ZipMember {
    std::string name;
    std::string bytes;
    bool isCompressed = false;
};

/// Equal members give equal bytes.
std::string writeZip(const std::vector<ZipMember>& members);

} // namespace backstep
