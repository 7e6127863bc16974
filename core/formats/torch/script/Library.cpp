#include "core/formats/torch/script/Library.h"

namespace backstep::script {
namespace {

template <typename Definition>
const Definition* findByLastPart(const std::map<std::string, Definition>& definitions, const std::string& name)
{
    const auto found = definitions.find(name.substr(name.rfind('.') + 1));
    return found == definitions.end() ? nullptr : &found->second;
}

} // namespace

const CodeFile& Library::fileOf(const std::string& name)
{
    std::string path = name.substr(0, name.rfind('.'));
    std::ranges::replace(path, '.', '/');
    path = "code/" + path + ".py";
    const auto [entry, isNew] = m_files.try_emplace(path);
    File& file = entry->second;
    if (!isNew || !m_archive || !m_archive->contains(path))
        return file.code;
    try {
        if (m_archive->contains(path + ".debug_pkl"))
            file.origins.addRanges(torch::Pickle(m_archive->readText(path + ".debug_pkl"), {}).root());
        file.code = parseCode(m_archive->readText(path), file.origins);
    } catch (const Error& error) {
        m_files.erase(entry);
        fail("{}: {}", path, error.what());
    }
    return file.code;
}

const Class* Library::findClass(const std::string& name)
{
    return findByLastPart(fileOf(name).classes, name);
}

const Function* Library::findFunction(const std::string& name)
{
    return findByLastPart(fileOf(name).functions, name);
}

const Function* Library::findMethod(const std::string& className, const std::string& name)
{
    const Class* definition = findClass(className);
    return definition ? findByLastPart(definition->methods, name) : nullptr;
}

std::map<std::string, std::string> Library::originalFiles() const
{
    SourceMap::Files files;
    for (const auto& [path, file] : m_files)
        file.origins.collectLines(files);
    std::map<std::string, std::string> texts;
    for (const auto& [name, lines] : files) {
        std::string& text = texts[name];
        int next = 1;
        for (auto line = lines.lower_bound(1); line != lines.end(); ++line) {
            text.append(line->first - next, '\n').append(line->second) += '\n';
            next = line->first + 1;
        }
    }
    return texts;
}

} // namespace backstep::script
