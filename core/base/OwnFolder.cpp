#include "core/base/OwnFolder.h"

#include "core/base/Error.h"

#include <algorithm>

namespace backstep {

OwnFolder::OwnFolder(const std::filesystem::path& file)
{
    // "/dev/stdin" would make it the folder of all devices.
    if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored))
        m_folders = {canonical(absolute(file).parent_path()), canonical(file).parent_path()};
}

std::filesystem::path OwnFolder::find(const std::string& location, std::string_view what) const
{
    if (location.find('\0') != std::string::npos)
        fail("the name of {} is damaged", what);
    for (const std::filesystem::path& folder : m_folders) {
        std::error_code ignored;
        auto file = std::filesystem::weakly_canonical(folder / location, ignored);
        const auto holdsFile = [&](const std::filesystem::path& own) {
            return std::ranges::mismatch(own, file).in1 == own.end();
        };
        if (std::ranges::none_of(m_folders, holdsFile))
            fail("{} '{}' lies outside the model's folder", what, location);
        if (std::filesystem::is_regular_file(file, ignored))
            return file;
    }
    fail("{} '{}' is not in the model's folder; keep the files together", what, location);
}

} // namespace backstep
