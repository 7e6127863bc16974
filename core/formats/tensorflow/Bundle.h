#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

#include <functional>
#include <map>

namespace backstep::tensorflow {

/// Gives a file of a SavedModel by its path in that folder, or fails.
using FileOpener = std::function<Bytes(const std::string& name)>;

/// The checkpoint in a SavedModel's folder `variables`: a sorted table of keys, and shards that hold the elements.
class Bundle {
public:
    /// Reads the table.
    explicit Bundle(FileOpener open);

    /// Fails if it is not there, or its checksum shows damage.
    Tensor tensor(const std::string& key);

private:
    FileOpener m_open;
    /// Encoded BundleEntryProto messages, by key. The empty key has the header.
    std::map<std::string, std::string> m_entries;
    std::map<std::uint64_t, Bytes> m_shards;
};

} // namespace backstep::tensorflow
