#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// The result points into `bytes`.
GraphDef readGraphDef(std::string_view bytes);

/// Finds the values of a body that has been read, for the parts of a SavedModel that refer to them by name.
class NodeFinder {
public:
    explicit NodeFinder(Body& flat);

    /// The value "node:1", which from now on counts as read. Empty if there is none.
    std::optional<Ref> read(std::string_view name) const;

private:
    Body& m_flat;
    std::map<std::string, int> m_ids;
};

} // namespace backstep::tensorflow
