#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace backstep {

/// The folder of a file that names others, as a model names its external data. It may name nothing outside it.
class OwnFolder {
public:
    /// If `file` is a link, as in Hugging Face's cache, the folder that it leads to is its own too. A pipe has none.
    explicit OwnFolder(const std::filesystem::path& file);

    /// The canonical path. Fails if there is no such file, or if `location` leads elsewhere, by its path or through a
    /// link. `what` begins the message: "its external data".
    std::filesystem::path find(const std::string& location, std::string_view what) const;

private:
    std::vector<std::filesystem::path> m_folders;
};

} // namespace backstep
