#include "core/formats/onnx/ExternalData.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <algorithm>

namespace backstep::onnx {

ExternalData::ExternalData(const std::filesystem::path& model)
{
    namespace fs = std::filesystem;
    // Nor has a pipe a folder: "/dev/stdin" would make it that of all devices.
    if (std::error_code ignored; fs::is_regular_file(model, ignored))
        m_folders = {fs::canonical(fs::absolute(model).parent_path()), fs::canonical(model).parent_path()};
}

const Bytes& ExternalData::open(const std::string& location)
{
    const std::filesystem::path path = resolve(location);
    if (!m_files.contains(path))
        limits::countMoreInput(m_files.emplace(path, Bytes::ofFile(path)).first->second.size());
    return m_files.at(path);
}

std::filesystem::path ExternalData::resolve(const std::string& location) const
{
    if (location.find('\0') != std::string::npos)
        fail("the name of its external data is damaged");
    for (const std::filesystem::path& folder : m_folders) {
        std::error_code ignored;
        auto file = std::filesystem::weakly_canonical(folder / location, ignored);
        const auto holdsFile = [&](const std::filesystem::path& own) {
            return std::ranges::mismatch(own, file).in1 == own.end();
        };
        if (std::ranges::none_of(m_folders, holdsFile))
            fail("its external data '{}' lies outside the model's folder", location);
        if (std::filesystem::is_regular_file(file, ignored))
            return file;
    }
    fail("its external data '{}' is not in the model's folder; keep the two files together", location);
}

} // namespace backstep::onnx
