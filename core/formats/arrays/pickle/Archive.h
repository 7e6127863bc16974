#pragma once

#include "core/formats/arrays/pickle/Pickle.h"
#include "core/formats/zip/Zip.h"

namespace backstep::torch {

/// A zip file that PyTorch wrote. All its members lie in one folder, which the names here leave out.
class Archive {
public:
    explicit Archive(const Bytes& bytes);

    bool contains(std::string_view name) const { return m_zip.contains(m_folder + std::string(name)); }
    Bytes open(std::string_view name) const { return m_zip.open(m_folder + std::string(name)); }
    std::string readText(std::string_view name) const { return m_zip.readText(m_folder + std::string(name)); }
    std::vector<std::string> names() const;
    /// Reads NAME.pkl, with its storages from the folder NAME. What torch.save was given is "data".
    Pickle readPickle(const std::string& name, ForeignObjects foreign = ForeignObjects::Refuse) const;

private:
    ZipReader m_zip;
    std::string m_folder;
};

} // namespace backstep::torch
