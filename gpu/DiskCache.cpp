#include "gpu/DiskCache.h"

#include "core/base/Error.h"
#include "core/base/Files.h"

#include <cstdlib>

namespace backstep::gpu {
namespace {

constexpr std::size_t digestLength = 16;

std::string digest(std::string_view bytes)
{
    return fmt::format("{:0{}x}", std::hash<std::string_view>{}(bytes), digestLength);
}

/// Covers the key too, in case two keys share a file name.
std::string checksum(std::string_view key, std::string_view value)
{
    return digest(std::string(value).append(key));
}

std::filesystem::path folderNamedBy(const char* variable)
{
    const char* value = std::getenv(variable);
    return value && *value == '/' ? value : "";
}

} // namespace

DiskCache::DiskCache()
{
    if (const auto cache = folderNamedBy("XDG_CACHE_HOME"); !cache.empty())
        m_folder = cache / "backstep/shaders";
    else if (const auto home = folderNamedBy("HOME"); !home.empty())
        m_folder = home / ".cache/backstep/shaders";
}

std::optional<std::string> DiskCache::load(std::string_view key) const
{
    if (m_folder.empty())
        return std::nullopt;
    try {
        const std::string content = readFile(m_folder / digest(key));
        std::string value = content.substr(std::min(digestLength, content.size()));
        return content.starts_with(checksum(key, value)) ? std::optional(std::move(value)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void DiskCache::store(std::string_view key, std::string_view value) const
{
    if (m_folder.empty())
        return;
    std::error_code ignored;
    std::filesystem::create_directories(m_folder, ignored);
    try {
        writeFileAtomically(m_folder / digest(key), checksum(key, value).append(value));
    } catch (const Error&) {
        return;
    }
}

} // namespace backstep::gpu
