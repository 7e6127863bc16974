#include "core/formats/arrays/pickle/Archive.h"

#include "core/formats/arrays/pickle/Storage.h"

namespace backstep::torch {

Archive::Archive(const Bytes& bytes) : m_zip(bytes)
{
    if (!m_zip.names().empty())
        m_folder = m_zip.names().front().substr(0, m_zip.names().front().find('/') + 1);
}

std::vector<std::string> Archive::names() const
{
    std::vector<std::string> names;
    for (const std::string& name : m_zip.names()) {
        if (name.starts_with(m_folder))
            names.push_back(name.substr(m_folder.size()));
    }
    return names;
}

Pickle Archive::readPickle(const std::string& name, ForeignObjects foreign) const
{
    const bool isBigEndian = contains("byteorder") && readText("byteorder") == "big";
    std::map<std::pair<std::string, std::string>, Tensor> storages;
    return {readText(name + ".pkl"),
            [&](const std::string& key, const std::string& type) {
                Tensor& storage = storages[{key, type}];
                if (!storage.defined())
                    storage = decodeStorage(dtypeOfGlobal(type), open(name + '/' + key), isBigEndian);
                return storage;
            },
            foreign};
}

} // namespace backstep::torch
