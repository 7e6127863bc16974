#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace backstep::gpu {

/// Bytes kept between runs in the user's cache folder. It only ever saves time: an entry that is
/// damaged is a miss, and one that cannot be written is dropped.
class DiskCache {
public:
    DiskCache();

    std::optional<std::string> load(std::string_view key) const;
    void store(std::string_view key, std::string_view value) const;

private:
    /// Empty where the user has no home.
    std::filesystem::path m_folder;
};

} // namespace backstep::gpu
