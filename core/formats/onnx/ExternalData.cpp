#include "core/formats/onnx/ExternalData.h"

#include "core/base/InputFiles.h"
#include "core/base/Limits.h"

namespace backstep::onnx {

const Bytes& ExternalData::open(const std::string& location)
{
    const std::filesystem::path path = m_folder.find(location, "its external data");
    if (!m_files.contains(path)) {
        limits::countMoreInput(m_files.emplace(path, Bytes::ofFile(path)).first->second.size());
        InputFiles::note(path, "the model's external data");
    }
    return m_files.at(path);
}

} // namespace backstep::onnx
