#pragma once

#include "core/base/Bytes.h"

#include <map>
#include <vector>

namespace backstep::onnx {

/// The files beside a model that hold its tensors. A model may read no other file of the machine.
class ExternalData {
public:
    /// `model` is the path of its file. If that is a link, as in Hugging Face's cache, the folder that it leads to is
    /// the model's too. Without a path there is no external data.
    explicit ExternalData(const std::filesystem::path& model);

    /// Fails for a location that leads elsewhere, by its path or through a link.
    const Bytes& open(const std::string& location);

private:
    std::filesystem::path resolve(const std::string& location) const;

    std::vector<std::filesystem::path> m_folders;
    std::map<std::filesystem::path, Bytes> m_files;
};

} // namespace backstep::onnx
