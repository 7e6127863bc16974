#include "core/project/file/ProjectFile.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/base/Notices.h"
#include "core/formats/Model.h"
#include "core/formats/zip/Zip.h"
#include "core/project/file/Members.h"

#include <fstream>

namespace backstep {
namespace {

/// People pass a project on as they would a model, and may not expect their code and their data in it.
void noticePrivateContents(const Project& project, const std::filesystem::path& path)
{
    std::vector<std::string> sources;
    for (const auto& [file, text] : project.graph->sources())
        sources.push_back(file);
    std::vector<std::string> inputs;
    for (const Value* input : project.graph->root()->inputs()) {
        if (!input->isParameter() &&
            (findTensor(project.inputs, input->name()) || project.exampleInputs.contains(input->id())))
            inputs.push_back(input->name());
    }
    std::string held = sources.empty() ? "" : "the source text of " + listNames(sources);
    if (!inputs.empty())
        held += fmt::format("{}the data given for {}", held.empty() ? "" : " and ", listNames(inputs));
    if (!held.empty())
        sendNotice(fmt::format("{} holds {} as well as the model; mind that if you share it", path.string(), held));
}

} // namespace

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

Project openProject(const std::string& pathOrExample, const std::string& method)
{
    if (lowerCaseExtension(pathOrExample) != projectExtension && !isProjectFile(pathOrExample)) {
        Model model = readModel(pathOrExample, method);
        return {.graph = std::move(model.graph), .exampleInputs = std::move(model.exampleInputs)};
    }
    InputFiles::note(pathOrExample, "the project", Content::Project);
    const Bytes bytes = Bytes::ofFile(pathOrExample);
    try {
        refuseMethod(method);
        return decodeProject(bytes);
    } catch (const Error& error) {
        fail("{}: {}", pathOrExample, error.what());
    }
}

void saveProject(const Project& project, const std::filesystem::path& path)
{
    writeFileAtomically(path, encodeProject(project), Content::Project);
    noticePrivateContents(project, path);
}

} // namespace backstep
