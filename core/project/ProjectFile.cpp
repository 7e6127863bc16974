#include "core/project/ProjectFile.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/zip/Zip.h"
#include "core/project/file/Members.h"

#include <fstream>

namespace backstep {

bool isProjectFile(const std::filesystem::path& path)
{
    // Looking into a pipe would use it up.
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
        return false;
    constexpr std::size_t firstNameOffset = 30;
    std::string head(firstNameOffset + members::manifest.size(), '\0');
    std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
    // Ours begin with the manifest. One that was zipped again may not.
    return isZip(head) && (head.ends_with(members::manifest) || lowerCaseExtension(path) == projectExtension);
}

Project openProject(const std::string& pathOrExample)
{
    if (lowerCaseExtension(pathOrExample) != projectExtension && !isProjectFile(pathOrExample))
        return {loadModel(pathOrExample)};
    const Bytes bytes = Bytes::ofFile(pathOrExample);
    try {
        return decodeProject(bytes);
    } catch (const Error& error) {
        fail("{}: {}", pathOrExample, error.what());
    }
}

void saveProject(const Project& project, const std::filesystem::path& path)
{
    writeFileAtomically(path, encodeProject(project));
}

} // namespace backstep
