#pragma once

#include "core/base/Bytes.h"
#include "core/base/OwnFolder.h"

#include <map>

namespace backstep::onnx {

/// The files beside a model that hold its tensors. A model may read no other file of the machine.
class ExternalData {
public:
    /// `model` is the path of its file. Without a path there is no external data.
    explicit ExternalData(const std::filesystem::path& model) : m_folder(model) {}

    /// Fails for a location that leads elsewhere, by its path or through a link.
    const Bytes& open(const std::string& location);

private:
    OwnFolder m_folder;
    std::map<std::filesystem::path, Bytes> m_files;
};

} // namespace backstep::onnx
